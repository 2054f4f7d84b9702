package io.flinkdelta.write;

import static java.util.Objects.requireNonNull;

import io.flinkdelta.DeltaException;
import io.flinkdelta.column.BytesColumn;
import io.flinkdelta.column.Column;
import io.flinkdelta.column.ListColumn;
import io.flinkdelta.column.LongColumn;
import io.flinkdelta.column.StructColumn;
import io.flinkdelta.schema.DeltaType;
import io.flinkdelta.schema.DeltaType.ArrayOf;
import io.flinkdelta.schema.DeltaType.Decimal;
import io.flinkdelta.schema.DeltaType.MapOf;
import io.flinkdelta.schema.DeltaType.Primitive;
import io.flinkdelta.schema.DeltaType.Struct;
import io.flinkdelta.schema.Field;
import io.flinkdelta.schema.FlinkTypes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.types.variant.BinaryVariant;
import org.jspecify.annotations.Nullable;

/** Copies rows into heap columns in one pass. Nothing of a row is kept, so it may be reused. */
final class RowShredder {
    private static final int BYTES_PER_ENTRY = 9;

    private static final long MAX_ROW_BYTES = 256 << 20;

    private final StagedRows staged;
    private final Slot root;
    private long bytes;

    RowShredder(StagedRows staged, RowType input) {
        this.staged = staged;
        this.root = bind("", staged.schema(), input, 0, staged.batch());
    }

    private enum Kind {
        BOOLEAN,
        BYTE,
        SHORT,
        INT,
        LONG,
        FLOAT,
        DOUBLE,
        TIMESTAMP,
        DECIMAL,
        WIDE_DECIMAL,
        STRING,
        BINARY,
        VARIANT,
        ROW,
        ARRAY,
        MAP,
        ABSENT
    }

    /** Where a column's values come from and go to. One class and a switch, so that the JIT inlines every read. */
    private static final class Slot {
        final String path;
        final Kind kind;
        final int position;
        final Column column;
        final Slot[] children;
        /** The fields of a row, or the precision of a timestamp. */
        final int width;

        final @Nullable DecimalReader decimal;
        final @Nullable Widener widener;
        /** The size of one entry here and in the fields below, without strings' bytes and lists' elements. */
        final long entryBytes;

        Slot(String path, DeltaType type, LogicalType source, int position, Column column, Slot... children) {
            this.path = path;
            DeltaType from = !type.children().isEmpty() || position < 0 ? type : FlinkTypes.primitive(source);
            this.widener = Widener.isNeeded(from, type) ? new Widener(from, type, path) : null;
            this.kind = position < 0 ? Kind.ABSENT : kindOf(from instanceof Decimal ? type : from);
            this.position = position;
            this.column = column;
            this.children = children;
            this.width = kind == Kind.TIMESTAMP
                    ? LogicalTypeChecks.getPrecision(source)
                    : source.getChildren().size();
            this.decimal = from instanceof Decimal read ? new DecimalReader(read, (Decimal) type, path) : null;
            this.entryBytes = BYTES_PER_ENTRY
                    + (kind == Kind.ROW
                            ? Arrays.stream(children)
                                    .mapToLong(slot -> slot.entryBytes)
                                    .sum()
                            : 0);
        }
    }

    private static Kind kindOf(DeltaType type) {
        if (type instanceof Decimal decimal) {
            return decimal.isCompact() ? Kind.DECIMAL : Kind.WIDE_DECIMAL;
        } else if (type == Primitive.INTEGER || type == Primitive.DATE) {
            return Kind.INT;
        } else if (type == Primitive.TIMESTAMP_NTZ) {
            return Kind.TIMESTAMP;
        } else if (type instanceof Primitive primitive) {
            return Kind.valueOf(primitive.name());
        }

        return type instanceof Struct ? Kind.ROW : type instanceof ArrayOf ? Kind.ARRAY : Kind.MAP;
    }

    private static Slot bind(String path, DeltaType type, LogicalType source, int position, Column column) {
        List<LogicalType> sources = source.getChildren();
        List<Slot> children = new ArrayList<>();
        if (type instanceof Struct struct) {
            Map<String, Integer> positions = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
            ((RowType) source).getFieldNames().forEach(name -> positions.put(name, positions.size()));
            for (Field field : struct.fields()) {
                Integer from = positions.get(field.name());
                String child = path.isEmpty() ? field.name() : path + "." + field.name();
                Column target = ((StructColumn) column).field(children.size());
                children.add(
                        from == null
                                ? new Slot(child, field.type(), source, -1, target)
                                : bind(child, field.type(), sources.get(from), from, target));
            }
        } else if (type instanceof ArrayOf array) {
            Column elements = ((ListColumn) column).elements();
            children.add(bind(path + ".element", array.element(), sources.get(0), 0, elements));
        } else if (type instanceof MapOf map) {
            StructColumn entries = (StructColumn) ((ListColumn) column).elements();
            children.add(bind(path + ".key", map.key(), sources.get(0), 0, entries.field(0)));
            children.add(bind(path + ".value", map.value(), sources.get(1), 0, entries.field(1)));
        }
        return new Slot(path, type, source, position, column, children.toArray(Slot[]::new));
    }

    void append(RowData row) {
        bytes = root.entryBytes;
        appendFields(root, row);
        if (bytes > MAX_ROW_BYTES) {
            throw new DeltaException("a row takes " + (bytes >> 20) + " MB, and the limit is " + (MAX_ROW_BYTES >> 20)
                    + ". Split such rows, or store their content elsewhere.");
        }
        staged.count(bytes);
    }

    private void appendFields(Slot struct, RowData row) {
        if (row.getArity() != struct.width) {
            throw new DeltaException("a row" + (struct.path.isEmpty() ? "" : " in the column '" + struct.path + "'")
                    + " has " + row.getArity() + " fields, but its declared type has " + struct.width
                    + ". Declare the rows' real type.");
        }
        for (Slot field : struct.children) {
            appendValue(field, row, field.position);
        }
        ((StructColumn) struct.column).endEntry();
    }

    private void appendValue(Slot slot, RowData row, int at) {
        if (at < 0 || row.isNullAt(at)) {
            slot.column.appendNull();
        } else if (slot.widener != null) {
            slot.widener.append(readLong(slot, row, at), slot.column);
        } else if (slot.column instanceof LongColumn column) {
            column.append(readLong(slot, row, at));
        } else if (slot.kind == Kind.STRING) {
            bytes += StringReader.append(row, at, (BytesColumn) slot.column);
        } else {
            appendOther(slot, row, at);
        }
    }

    private static long readLong(Slot slot, RowData row, int at) {
        return switch (slot.kind) {
            case BOOLEAN -> row.getBoolean(at) ? 1 : 0;
            case BYTE -> row.getByte(at);
            case SHORT -> row.getShort(at);
            case INT -> row.getInt(at);
            case FLOAT -> Float.floatToRawIntBits(row.getFloat(at));
            case DOUBLE -> Double.doubleToRawLongBits(row.getDouble(at));
            case TIMESTAMP -> micros(slot, row.getTimestamp(at, slot.width));
            case DECIMAL -> requireNonNull(slot.decimal).readCompact(row, at);
            default -> row.getLong(at);
        };
    }

    private static long micros(Slot slot, TimestampData time) {
        try {
            return Math.addExact(Math.multiplyExact(time.getMillisecond(), 1000), time.getNanoOfMillisecond() / 1000);
        } catch (ArithmeticException e) {
            throw new DeltaException(
                    "the column '" + slot.path + "' has a timestamp " + time.getMillisecond()
                            + " ms from 1970, beyond what Delta can hold. Check the unit in which it was read.",
                    e);
        }
    }

    private void appendOther(Slot slot, RowData row, int at) {
        switch (slot.kind) {
            case BINARY -> appendBytes(slot.column, row.getBinary(at));
            case WIDE_DECIMAL -> bytes += requireNonNull(slot.decimal).appendWide(row, at, (BytesColumn) slot.column);
            case ROW -> appendFields(slot, row.getRow(at, slot.width));
            case ARRAY -> {
                appendElements(slot.children[0], row.getArray(at));
                ((ListColumn) slot.column).endEntry();
            }
            case MAP -> {
                MapData map = row.getMap(at);
                ListColumn list = (ListColumn) slot.column;
                appendElements(slot.children[0], map.keyArray());
                appendElements(slot.children[1], map.valueArray());
                list.elements().extend(map.size());
                list.endEntry();
            }
            default -> {
                BinaryVariant variant = (BinaryVariant) row.getVariant(at);
                StructColumn parts = (StructColumn) slot.column;
                appendBytes(parts.field(0), variant.getValue());
                appendBytes(parts.field(1), variant.getMetadata());
                parts.endEntry();
            }
        }
    }

    private void appendBytes(Column column, byte[] value) {
        ((BytesColumn) column).append(value);
        bytes += value.length;
    }

    private void appendElements(Slot element, ArrayData array) {
        RowData elements = new ArrayAsRow(array);
        int count = array.size();
        bytes += count * element.entryBytes;
        for (int i = 0; i < count; i++) {
            appendValue(element, elements, i);
        }
    }
}
