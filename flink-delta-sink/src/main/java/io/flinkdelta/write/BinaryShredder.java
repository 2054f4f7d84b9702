package io.flinkdelta.write;

import static java.util.Objects.requireNonNull;

import io.flinkdelta.column.Bytes;
import io.flinkdelta.column.BytesColumn;
import io.flinkdelta.column.ListColumn;
import io.flinkdelta.column.LongColumn;
import io.flinkdelta.write.Slot.Kind;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryArrayData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.binary.BinarySegmentUtils;
import org.apache.flink.table.types.logical.RowType;

/**
 * The fast way for Flink's binary rows: each is copied whole into a small buffer, from which columns are then cut with
 * one plain loop each. It relies on the binary format, which Flink keeps stable because savepoints hold it.
 *
 * <p>A row is null bits and an 8-byte cell per field. An array is its length, null bits, and a cell of its type's size
 * per element. A map is the size of its key array, that array, and the value array. The cell of anything of variable
 * size holds its offset in the enclosing row or array and its length; or, with the top bit set, up to seven bytes.
 */
final class BinaryShredder {
    /** Every column is another pass over the rows, so they should fit the processor's first cache. */
    private static final int MAX_ROWS = 128;

    private static final int MAX_BYTES = 256 << 10;
    /** In place of an address. */
    private static final int NULL = -1;

    private final StagedRows staged;
    private final Slot root;
    private final boolean applies;
    private final long maxBytes;
    private final Bytes rows = new Bytes();
    private final int[] starts = new int[MAX_ROWS];
    private int count;

    BinaryShredder(StagedRows staged, RowType input, long batchBytes) {
        this.staged = staged;
        this.root = Slot.root(staged, input);
        this.applies = BinaryRowData.LITTLE_ENDIAN && isPlain(root);
        this.maxBytes = Math.min(MAX_BYTES, batchBytes / 4);
    }

    private static boolean isPlain(Slot slot) {
        return slot.kind != Kind.VARIANT
                && slot.widener == null
                && (slot.decimal == null || slot.kind == Kind.ABSENT || slot.decimal.keepsScale())
                && Arrays.stream(slot.children).allMatch(BinaryShredder::isPlain);
    }

    /** Takes the row if it is one for this way. */
    boolean offer(RowData row) {
        if (!(applies
                && row instanceof BinaryRowData binary
                && binary.getSizeInBytes() <= maxBytes
                && binary.getArity() == root.width)) {
            return false;
        }
        int at = rows.extend(binary.getSizeInBytes());
        BinarySegmentUtils.copyToBytes(
                binary.getSegments(), binary.getOffset(), rows.array(), at, binary.getSizeInBytes());
        starts[count++] = at;
        if (count == MAX_ROWS || rows.size() >= maxBytes) {
            drain();
        }
        return true;
    }

    /** Moves the buffered rows to the staged columns. */
    void drain() {
        if (count > 0) {
            staged.count(count * root.entryBytes);
            root.column.extend(count);
            appendFields(root, starts, count);
            rows.truncate(0);
            count = 0;
        }
    }

    long retainedBytes() {
        return rows.array().length;
    }

    private void appendFields(Slot struct, int[] structs, int size) {
        byte[] bytes = rows.array();
        int bitSetBytes = BinaryRowData.calculateBitSetWidthInBytes(struct.width);
        long[] nullSomewhere = nullsOfAny(structs, size, bitSetBytes / Long.BYTES);
        int[] cells = new int[size];
        for (Slot field : struct.children) {
            int cell = bitSetBytes + field.position * Long.BYTES;
            int bit = field.position + BinaryRowData.HEADER_SIZE_IN_BITS;
            if (field.kind == Kind.ABSENT) {
                IntStream.range(0, size).forEach(i -> field.column.appendNull());
            } else if ((nullSomewhere[bit / Long.SIZE] >>> bit & 1) == 0) {
                for (int i = 0; i < size; i++) {
                    cells[i] = structs[i] + cell;
                }
                append(field, cells, structs, size, false);
            } else {
                for (int i = 0; i < size; i++) {
                    int start = structs[i];
                    cells[i] = start == NULL ? NULL : (start + cell) | -(bytes[start + (bit >>> 3)] >>> (bit & 7) & 1);
                }
                append(field, cells, structs, size, true);
            }
        }
    }

    /** The union of some structs' null bits. */
    private long[] nullsOfAny(int[] structs, int size, int words) {
        long[] union = new long[words];
        for (int word = 0; word < words; word++) {
            for (int i = 0; i < size; i++) {
                union[word] |= structs[i] == NULL ? -1 : Bytes.getLong(rows.array(), structs[i] + word * Long.BYTES);
            }
        }
        return union;
    }

    /** Appends the values at {@code cells}. An offset in one counts from its entry of {@code bases}. */
    private void append(Slot slot, int[] cells, int[] bases, int size, boolean hasNulls) {
        int first = slot.column.extend(size);
        switch (slot.kind) {
            case STRING, BINARY -> appendStrings((BytesColumn) slot.column, first, cells, bases, size);
            case WIDE_DECIMAL -> appendWideDecimals(slot, first, cells, bases, size);
            case ROW -> appendFields(slot, follow(cells, bases, size), size);
            case ARRAY, MAP -> appendLists(slot, first, follow(cells, bases, size));
            case TIMESTAMP -> appendTimestamps(slot, first, cells, bases, size);
            default -> appendNumbers(slot, first, cells, size);
        }
        for (int i = 0; hasNulls && i < size; i++) {
            if (cells[i] == NULL) {
                slot.column.markNull(first + i);
            }
        }
    }

    private static int cellBytesInArray(Kind kind) {
        return switch (kind) {
            case BOOLEAN, BYTE -> 1;
            case SHORT -> Short.BYTES;
            case INTEGER, FLOAT -> Integer.BYTES;
            default -> Long.BYTES;
        };
    }

    private void appendNumbers(Slot slot, int first, int[] cells, int size) {
        byte[] bytes = rows.array();
        long[] values = ((LongColumn) slot.column).values();
        int unused = Long.SIZE - Byte.SIZE * cellBytesInArray(slot.kind);
        for (int i = 0; i < size; i++) {
            // No branch on nulls: they read the first cell, and are masked to zero.
            int isNull = cells[i] >> 31;
            values[first + i] = (Bytes.getLong(bytes, cells[i] & ~isNull) << unused >> unused) & ~isNull;
        }
        if (slot.decimal != null) {
            for (int i = 0; i < size; i++) {
                slot.decimal.requireFits(values[first + i]);
            }
        }
    }

    private void appendTimestamps(Slot slot, int first, int[] cells, int[] bases, int size) {
        byte[] bytes = rows.array();
        long[] values = ((LongColumn) slot.column).values();
        for (int i = 0; i < size; i++) {
            long cell = cells[i] == NULL ? 0 : Bytes.getLong(bytes, cells[i]);
            values[first + i] = cells[i] == NULL || TimestampData.isCompact(slot.width)
                    ? slot.micros(cell, 0)
                    : slot.micros(Bytes.getLong(bytes, bases[i] + (int) (cell >> 32)), (int) cell);
        }
    }

    private void appendStrings(BytesColumn column, int first, int[] cells, int[] bases, int size) {
        byte[] bytes = rows.array();
        int[] offsets = column.offsets();
        for (int i = 0; i < size; i++) {
            long cell = cells[i] == NULL ? 0 : Bytes.getLong(bytes, cells[i]);
            offsets[first + i + 1] = offsets[first + i] + (cell < 0 ? (int) (cell >>> 56) & 0x7F : (int) cell);
        }
        staged.count(offsets[first + size] - offsets[first]);
        column.data().extend(offsets[first + size] - offsets[first]);
        byte[] data = column.data().array();
        for (int i = 0; i < size; i++) {
            long cell = cells[i] == NULL ? -1 : Bytes.getLong(bytes, cells[i]);
            if (cell < 0) {
                // What reaches past the value is overwritten by the next.
                Bytes.setLong(data, offsets[first + i], cell);
            } else {
                System.arraycopy(bytes, bases[i] + (int) (cell >> 32), data, offsets[first + i], (int) cell);
            }
        }
    }

    private void appendWideDecimals(Slot slot, int first, int[] cells, int[] bases, int size) {
        BytesColumn column = (BytesColumn) slot.column;
        for (int i = 0; i < size; i++) {
            if (cells[i] != NULL) {
                long cell = Bytes.getLong(rows.array(), cells[i]);
                staged.count(requireNonNull(slot.decimal)
                        .writeWide(
                                new BigInteger(rows.array(), bases[i] + (int) (cell >> 32), (int) cell),
                                column.data()));
            }
            column.offsets()[first + i + 1] = column.data().size();
        }
    }

    /** The addresses that some cells point to. */
    private int[] follow(int[] cells, int[] bases, int size) {
        int[] targets = new int[size];
        for (int i = 0; i < size; i++) {
            targets[i] = cells[i] == NULL ? NULL : bases[i] + Bytes.getInt(rows.array(), cells[i] + Integer.BYTES);
        }
        return targets;
    }

    private void appendLists(Slot slot, int first, int[] lists) {
        byte[] bytes = rows.array();
        ListColumn column = (ListColumn) slot.column;
        int[] offsets = column.offsets();
        int lengthAt = slot.kind == Kind.MAP ? Integer.BYTES : 0;
        for (int i = 0; i < lists.length; i++) {
            offsets[first + i + 1] =
                    offsets[first + i] + (lists[i] == NULL ? 0 : Bytes.getInt(bytes, lists[i] + lengthAt));
        }
        int total = offsets[first + lists.length] - offsets[first];
        if (slot.kind == Kind.MAP) {
            column.elements().extend(total);
            appendElements(slot.children[0], lists, map -> map + Integer.BYTES, total);
            appendElements(slot.children[1], lists, map -> map + Integer.BYTES + Bytes.getInt(bytes, map), total);
        } else {
            appendElements(slot.children[0], lists, array -> array, total);
        }
    }

    private void appendElements(Slot element, int[] lists, IntUnaryOperator arrayOf, int total) {
        byte[] bytes = rows.array();
        int cellBytes = cellBytesInArray(element.kind);
        int[] cells = new int[total];
        int[] bases = new int[total];
        int next = 0;
        int nulls = 0;
        for (int list : lists) {
            int array = list == NULL ? NULL : arrayOf.applyAsInt(list);
            int length = list == NULL ? 0 : Bytes.getInt(bytes, array);
            int firstCell = array + BinaryArrayData.calculateHeaderInBytes(length);
            for (int i = 0; i < length; i++, next++) {
                cells[next] = (firstCell + i * cellBytes) | -(bytes[array + Integer.BYTES + (i >>> 3)] >>> (i & 7) & 1);
                bases[next] = array;
                nulls |= cells[next];
            }
        }
        staged.count(total * element.entryBytes);
        append(element, cells, bases, total, nulls < 0);
    }
}
