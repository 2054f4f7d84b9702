package io.flinkdelta.log;

import com.fasterxml.jackson.databind.JsonNode;
import io.flinkdelta.DeltaException;
import io.flinkdelta.schema.DeltaType;
import io.flinkdelta.schema.DeltaType.ArrayOf;
import io.flinkdelta.schema.DeltaType.MapOf;
import io.flinkdelta.schema.DeltaType.Struct;
import io.flinkdelta.schema.Field;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** Column mapping: each field has an id and a physical name, which outlive a change of its name. */
final class ColumnMapping {
    static final String MAX_ID = "delta.columnMapping.maxColumnId";
    /** Where Spark kept the nested ids before the protocol named a key. */
    private static final String OLD_NESTED_IDS = "parquet.field.nested.ids";

    private int maxId;

    /** Renames fields to their physical names, and leaves only ids in their metadata. Unmapped, it leaves nothing. */
    static Struct physical(Struct schema, boolean mapped) {
        return (Struct) schema.mapStructs(struct -> new Struct(struct.fields().stream()
                .map(field ->
                        mapped ? physical(field) : new Field(field.name(), field.type(), field.nullable(), Map.of()))
                .toList()));
    }

    private static Field physical(Field field) {
        Map<String, JsonNode> metadata = field.metadata();
        JsonNode name = metadata.get(Field.PHYSICAL_NAME);
        JsonNode id = metadata.get(Field.ID);
        if (name == null || id == null) {
            throw new DeltaException("it uses column mapping, but the column '" + field.name()
                    + "' has no physical name or no id. Repair the log.");
        }
        Field physical = new Field(name.asText(), field.type(), field.nullable(), Map.of(Field.ID, id));
        JsonNode nestedIds = metadata.getOrDefault(Field.NESTED_IDS, metadata.get(OLD_NESTED_IDS));
        return nestedIds == null ? physical : physical.withMetadata(Field.NESTED_IDS, nestedIds);
    }

    int maxId() {
        return maxId;
    }

    /** Gives every field of a new table an id and a physical name; for Iceberg, also elements, keys and values an id. */
    Struct assign(Struct schema, boolean withNestedIds) {
        return (Struct) schema.mapStructs(struct -> {
            List<Field> fields = new ArrayList<>();
            for (Field field : struct.fields()) {
                String name = "col-" + UUID.randomUUID();
                Field mapped = field.withMetadata(Field.ID, ++maxId).withMetadata(Field.PHYSICAL_NAME, name);
                Map<String, Integer> nestedIds = new LinkedHashMap<>();
                if (withNestedIds) {
                    assignNested(field.type(), name, nestedIds);
                }
                fields.add(nestedIds.isEmpty() ? mapped : mapped.withMetadata(Field.NESTED_IDS, nestedIds));
            }
            return new Struct(fields);
        });
    }

    private void assignNested(DeltaType type, String path, Map<String, Integer> ids) {
        List<String> parts = type instanceof ArrayOf
                ? List.of("element")
                : type instanceof MapOf ? List.of("key", "value") : List.of();
        for (int i = 0; i < parts.size(); i++) {
            ids.put(path + "." + parts.get(i), ++maxId);
            assignNested(type.children().get(i), path + "." + parts.get(i), ids);
        }
    }
}
