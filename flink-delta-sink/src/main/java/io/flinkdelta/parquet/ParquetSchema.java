package io.flinkdelta.parquet;

import com.fasterxml.jackson.databind.JsonNode;
import io.flinkdelta.Json;
import io.flinkdelta.column.Column;
import io.flinkdelta.column.LongColumn;
import io.flinkdelta.schema.DeltaType;
import io.flinkdelta.schema.DeltaType.ArrayOf;
import io.flinkdelta.schema.DeltaType.Decimal;
import io.flinkdelta.schema.DeltaType.MapOf;
import io.flinkdelta.schema.DeltaType.Primitive;
import io.flinkdelta.schema.DeltaType.Struct;
import io.flinkdelta.schema.Field;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimeUnit;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.parquet.schema.Type;
import org.apache.parquet.schema.Type.Repetition;
import org.apache.parquet.schema.Types;
import org.jspecify.annotations.Nullable;

/** The Parquet schema for a Delta schema, with the field ids that the fields' metadata gives. */
final class ParquetSchema {
    private ParquetSchema() {}

    static MessageType of(Struct schema) {
        return new MessageType("table", fields(schema));
    }

    private static Type[] fields(Struct struct) {
        return struct.fields().stream().map(ParquetSchema::field).toArray(Type[]::new);
    }

    private static Type field(Field field) {
        JsonNode nestedIds = field.metadata().getOrDefault(Field.NESTED_IDS, Json.object());
        Type type = convert(field.name(), field.type(), field.nullable(), field.name(), nestedIds);
        return withId(type, field.metadata().get(Field.ID));
    }

    private static Type nested(String name, DeltaType type, boolean nullable, String parent, JsonNode nestedIds) {
        String path = parent + "." + name;
        return withId(convert(name, type, nullable, path, nestedIds), nestedIds.get(path));
    }

    private static Type withId(Type type, @Nullable JsonNode id) {
        return id == null ? type : type.withId(id.asInt());
    }

    private static Type convert(String name, DeltaType type, boolean nullable, String path, JsonNode nestedIds) {
        Repetition repetition = nullable ? Repetition.OPTIONAL : Repetition.REQUIRED;
        if (type instanceof Struct struct) {
            return Types.buildGroup(repetition).addFields(fields(struct)).named(name);
        } else if (type instanceof ArrayOf array) {
            Type element = nested("element", array.element(), array.containsNull(), path, nestedIds);
            return Types.buildGroup(repetition)
                    .as(LogicalTypeAnnotation.listType())
                    .addField(Types.repeatedGroup().addField(element).named("list"))
                    .named(name);
        } else if (type instanceof MapOf map) {
            Type key = nested("key", map.key(), false, path, nestedIds);
            Type value = nested("value", map.value(), map.valueContainsNull(), path, nestedIds);
            return Types.buildGroup(repetition)
                    .as(LogicalTypeAnnotation.mapType())
                    .addField(Types.repeatedGroup().addFields(key, value).named("key_value"))
                    .named(name);
        } else if (type == Primitive.VARIANT) {
            return convert(name, Struct.VARIANT, nullable, path, nestedIds);
        }
        Types.PrimitiveBuilder<?> leaf =
                Types.primitive(storedAs(type), repetition).as(annotation(type));
        if (type instanceof Decimal decimal && !decimal.isCompact()) {
            leaf.length(decimal.byteLength());
        }
        return (Type) leaf.named(name);
    }

    private static PrimitiveTypeName storedAs(DeltaType type) {
        if (type == Primitive.FLOAT) {
            return PrimitiveTypeName.FLOAT;
        } else if (type == Primitive.DOUBLE) {
            return PrimitiveTypeName.DOUBLE;
        } else if (Column.of(type) instanceof LongColumn column) {
            return switch (column.bitWidth()) {
                case 1 -> PrimitiveTypeName.BOOLEAN;
                case Integer.SIZE -> PrimitiveTypeName.INT32;
                default -> PrimitiveTypeName.INT64;
            };
        }
        return type instanceof Decimal ? PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY : PrimitiveTypeName.BINARY;
    }

    private static @Nullable LogicalTypeAnnotation annotation(DeltaType type) {
        if (type instanceof Decimal decimal) {
            return LogicalTypeAnnotation.decimalType(decimal.scale(), decimal.precision());
        }
        return switch ((Primitive) type) {
            case BYTE -> LogicalTypeAnnotation.intType(Byte.SIZE, true);
            case SHORT -> LogicalTypeAnnotation.intType(Short.SIZE, true);
            case STRING -> LogicalTypeAnnotation.stringType();
            case DATE -> LogicalTypeAnnotation.dateType();
            case TIMESTAMP -> LogicalTypeAnnotation.timestampType(true, TimeUnit.MICROS);
            case TIMESTAMP_NTZ -> LogicalTypeAnnotation.timestampType(false, TimeUnit.MICROS);
            default -> null;
        };
    }
}
