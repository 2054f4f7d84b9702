package io.flinkdelta.row;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.flinkdelta.schema.LogicalTypes;
import io.flinkdelta.schema.TypeText;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.List;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.binary.BinarySegmentUtils;
import org.apache.flink.table.runtime.typeutils.InternalSerializers;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.NullType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeUtils;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/**
 * A format for the rows that contradict their type, in which each value follows a tag that tells its class.
 *
 * <p>The bytes pose as a {@link BinaryRowData}, which Flink ships without a look inside. Their first one is a row kind that
 * does not exist. An unaligned checkpoint may store them, so the order of the tags is a stored format.
 */
final class TaggedRows {
    private static final byte MARK = 0x7F;
    private static final LogicalType UNDECLARED = new NullType();

    private enum Tag {
        NULL,
        BOOLEAN,
        BYTE,
        SHORT,
        INT,
        LONG,
        FLOAT,
        DOUBLE,
        BYTES,
        STRING,
        DECIMAL,
        TIMESTAMP,
        ROW,
        ARRAY,
        MAP,
        /** The name of a type follows, and then what Flink's serializer for that type makes of the value. */
        TYPED,
        FOREIGN;

        private static final List<Tag> ALL = List.of(values());
    }

    private record Entries(ArrayData keyArray, ArrayData valueArray) implements MapData {
        @Override
        public int size() {
            return keyArray.size();
        }
    }

    private final RowType type;
    private final List<Integer> cutToMilliseconds;

    TaggedRows(RowType type, List<Integer> cutToMilliseconds) {
        this.type = type;
        this.cutToMilliseconds = cutToMilliseconds;
    }

    static boolean isTagged(BinaryRowData row) {
        return BinarySegmentUtils.getByte(row.getSegments(), row.getOffset()) == MARK;
    }

    BinaryRowData write(RowData row) {
        DataOutputSerializer out = new DataOutputSerializer(32 * (1 + row.getArity()));
        try {
            out.writeByte(MARK);
            out.writeByte(row.getRowKind().toByteValue());
            writeFields(row, type, cutToMilliseconds, out);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        BinaryRowData tagged = new BinaryRowData(type.getFieldCount());
        tagged.pointTo(MemorySegmentFactory.wrap(out.getSharedBuffer()), 0, out.length());
        return tagged;
    }

    private static void writeFields(RowData row, RowType type, List<Integer> cut, DataOutputSerializer out)
            throws IOException {
        out.writeInt(row.getArity());
        for (int at = 0; at < row.getArity(); at++) {
            LogicalType field = at < type.getFieldCount() ? type.getTypeAt(at) : UNDECLARED;
            Object value = row instanceof GenericRowData generic ? generic.getField(at) : valueOf(row, at, field);
            if (value instanceof TimestampData time && cut.contains(at)) {
                value = TimestampData.fromEpochMillis(time.getMillisecond());
            }
            writeValue(value, field, out);
        }
    }

    private static void writeElements(ArrayData array, LogicalType type, DataOutputSerializer out) throws IOException {
        Object[] objects = array instanceof GenericArrayData generic ? generic.toObjectArray() : null;
        RowData elements = new ArrayAsRow(array);
        out.writeInt(array.size());
        for (int at = 0; at < array.size(); at++) {
            writeValue(objects == null ? valueOf(elements, at, type) : objects[at], type, out);
        }
    }

    private static @Nullable Object valueOf(RowData row, int at, LogicalType type) {
        try {
            return row.isNullAt(at)
                    ? null
                    : requireNonNull(RowData.createFieldGetter(type, at).getFieldOrNull(row));
        } catch (RuntimeException notOfThatType) {
            return new ForeignValue("value that cannot be read", notOfThatType.toString());
        }
    }

    private static void writeValue(@Nullable Object value, LogicalType type, DataOutputSerializer out)
            throws IOException {
        int start = out.length();
        try {
            if (value == null) {
                tag(Tag.NULL, out);
            } else if (!writeContainer(value, type, out) && !writeNumber(value, out)) {
                writeOther(value, type, out);
            }
        } catch (RuntimeException damaged) {
            out.setPositionUnsafe(start);
            writeOther(new ForeignValue("value that cannot be read", damaged.toString()), type, out);
        }
    }

    private static boolean writeContainer(Object value, LogicalType type, DataOutputSerializer out) throws IOException {
        if (value instanceof RowData row && type instanceof RowType fields) {
            writeFields(row, fields, List.of(), tag(Tag.ROW, out));
        } else if (value instanceof ArrayData array && type instanceof ArrayType elements) {
            writeElements(array, elements.getElementType(), tag(Tag.ARRAY, out));
        } else if (value instanceof MapData map && type instanceof MapType entries) {
            writeElements(map.keyArray(), entries.getKeyType(), tag(Tag.MAP, out));
            writeElements(map.valueArray(), entries.getValueType(), out);
        } else {
            return false;
        }
        return true;
    }

    private static boolean writeNumber(Object value, DataOutputSerializer out) throws IOException {
        if (value instanceof Byte number) {
            tag(Tag.BYTE, out).writeByte(number);
        } else if (value instanceof Short number) {
            tag(Tag.SHORT, out).writeShort(number);
        } else if (value instanceof Integer number) {
            tag(Tag.INT, out).writeInt(number);
        } else if (value instanceof Long number) {
            tag(Tag.LONG, out).writeLong(number);
        } else if (value instanceof Float number) {
            tag(Tag.FLOAT, out).writeInt(Float.floatToRawIntBits(number));
        } else if (value instanceof Double number) {
            tag(Tag.DOUBLE, out).writeLong(Double.doubleToRawLongBits(number));
        } else if (value instanceof DecimalData number) {
            writeBytes(number.toUnscaledBytes(), tag(Tag.DECIMAL, out));
            out.writeInt(number.scale());
        } else {
            return false;
        }
        return true;
    }

    private static void writeOther(Object value, LogicalType type, DataOutputSerializer out) throws IOException {
        if (value instanceof Boolean truth) {
            tag(Tag.BOOLEAN, out).writeBoolean(truth);
        } else if (value instanceof byte[] bytes) {
            writeBytes(bytes, tag(Tag.BYTES, out));
        } else if (value instanceof StringData text) {
            writeBytes(text.toBytes(), tag(Tag.STRING, out));
        } else if (value instanceof TimestampData time) {
            tag(Tag.TIMESTAMP, out).writeLong(time.getMillisecond());
            out.writeInt(time.getNanoOfMillisecond());
        } else if (!type.equals(UNDECLARED)
                && !(value instanceof ForeignValue)
                && LogicalTypeUtils.toInternalConversionClass(type).isInstance(value)) {
            tag(Tag.TYPED, out).writeUTF(TypeText.of(type));
            InternalSerializers.create(type).serialize(value, out);
        } else {
            tag(Tag.FOREIGN, out)
                    .writeUTF(
                            value instanceof ForeignValue foreign
                                    ? foreign.className()
                                    : value.getClass().getName());
            writeBytes(value.toString().getBytes(UTF_8), out);
        }
    }

    private static DataOutputSerializer tag(Tag tag, DataOutputSerializer out) throws IOException {
        out.writeByte(Tag.ALL.indexOf(tag));
        return out;
    }

    private static void writeBytes(byte[] bytes, DataOutputSerializer out) throws IOException {
        out.writeInt(bytes.length);
        out.write(bytes);
    }

    static RowData read(BinaryRowData tagged) {
        DataInputDeserializer in = new DataInputDeserializer(BinarySegmentUtils.copyToBytes(
                tagged.getSegments(), tagged.getOffset() + 1, tagged.getSizeInBytes() - 1));
        try {
            return GenericRowData.ofKind(RowKind.fromByteValue(in.readByte()), readValues(in));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static @Nullable Object[] readValues(DataInputDeserializer in) throws IOException {
        @Nullable Object[] values = new Object[in.readInt()];
        for (int at = 0; at < values.length; at++) {
            values[at] = readValue(in);
        }
        return values;
    }

    private static @Nullable Object readValue(DataInputDeserializer in) throws IOException {
        return switch (Tag.ALL.get(in.readByte())) {
            case NULL -> null;
            case BOOLEAN -> in.readBoolean();
            case BYTE -> in.readByte();
            case SHORT -> in.readShort();
            case INT -> in.readInt();
            case LONG -> in.readLong();
            case FLOAT -> in.readFloat();
            case DOUBLE -> in.readDouble();
            case BYTES -> readBytes(in);
            case STRING -> StringData.fromBytes(readBytes(in));
            case DECIMAL -> {
                BigDecimal number = new BigDecimal(new BigInteger(readBytes(in)), in.readInt());
                yield DecimalData.fromBigDecimal(number, number.precision(), number.scale());
            }
            case TIMESTAMP -> TimestampData.fromEpochMillis(in.readLong(), in.readInt());
            case ROW -> GenericRowData.of(readValues(in));
            case ARRAY -> new GenericArrayData(readValues(in));
            case MAP -> new Entries(new GenericArrayData(readValues(in)), new GenericArrayData(readValues(in)));
            case TYPED ->
                InternalSerializers.create(LogicalTypes.parse(in.readUTF())).deserialize(in);
            case FOREIGN -> new ForeignValue(in.readUTF(), new String(readBytes(in), UTF_8));
        };
    }

    private static byte[] readBytes(DataInputDeserializer in) throws IOException {
        byte[] bytes = new byte[in.readInt()];
        in.readFully(bytes);
        return bytes;
    }
}
