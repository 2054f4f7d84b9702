package io.flinkdelta.batch;

import io.flinkdelta.column.Bytes;
import io.flinkdelta.column.BytesColumn;
import io.flinkdelta.column.Column;
import io.flinkdelta.column.ListColumn;
import io.flinkdelta.column.LongColumn;

/** Appends the rows of a body that {@link ArrowPacker} made to heap columns of the same types. */
final class ArrowUnpacker {
    private final byte[] body;
    private int position;
    private long absentBytes;

    private ArrowUnpacker(byte[] body) {
        this.body = body;
    }

    /** Returns the heap taken by the nulls of absent columns. */
    static long unpack(byte[] body, int rows, Destination batch) {
        batch.column().extend(rows);
        ArrowUnpacker unpacker = new ArrowUnpacker(body);
        unpacker.unpackFields(batch, rows);
        return unpacker.absentBytes;
    }

    private void unpackFields(Destination struct, int count) {
        for (Destination field : struct.children()) {
            unpack(field, count);
        }
        for (Column absent : struct.absent()) {
            absentBytes += count * absent.entryBytes();
            for (int i = 0; i < count; i++) {
                absent.appendNull();
            }
        }
    }

    private void unpack(Destination destination, int count) {
        Column column = destination.column();
        int first = column.extend(count);

        unpackValidity(column, first, count);
        if (column instanceof LongColumn longs) {
            unpackValues(longs, first, count);
        } else if (column instanceof BytesColumn bytes) {
            int length = unpackOffsets(bytes.offsets(), first, count);
            bytes.data().append(body, buffer(length), length);
        } else if (column instanceof ListColumn list) {
            unpack(destination.children().get(0), unpackOffsets(list.offsets(), first, count));
        } else {
            unpackFields(destination, count);
        }
        destination.afterwards().run();
    }

    /** Steps over the next buffer, and returns where it starts. */
    private int buffer(long length) {
        int start = position;
        position += ArrowPacker.padded(length);
        return start;
    }

    private void unpackValidity(Column column, int first, int count) {
        int start = buffer(ArrowPacker.bitmapBytes(count));
        for (int base = 0; base < count; base += Long.SIZE) {
            long used = count - base >= Long.SIZE ? -1L : (1L << (count - base)) - 1;
            for (long nulls = ~Bytes.getLong(body, start + base / Byte.SIZE) & used; nulls != 0; nulls &= nulls - 1) {
                column.markNull(first + base + Long.numberOfTrailingZeros(nulls));
            }
        }
    }

    private void unpackValues(LongColumn column, int first, int count) {
        long[] values = column.values();
        int start = buffer(((long) count * column.bitWidth() + 7) / Byte.SIZE);
        if (column.bitWidth() == Long.SIZE) {
            Bytes.asLongs(body, start).get(values, first, count);
        } else if (column.bitWidth() == Integer.SIZE) {
            for (int i = 0; i < count; i++) {
                values[first + i] = Bytes.getInt(body, start + i * Integer.BYTES);
            }
        } else {
            for (int i = 0; i < count; i++) {
                values[first + i] = (body[start + (i >>> 3)] >>> (i & 7)) & 1L;
            }
        }
    }

    /** Returns the number of bytes or elements that the entries have. */
    private int unpackOffsets(int[] offsets, int first, int count) {
        int start = buffer((count + 1L) * Integer.BYTES);
        int base = offsets[first];
        for (int i = 1; i <= count; i++) {
            offsets[first + i] = base + Bytes.getInt(body, start + i * Integer.BYTES);
        }
        return offsets[first + count] - base;
    }
}
