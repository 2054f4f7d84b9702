package io.flinkdelta.log;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.flinkdelta.Json;
import io.flinkdelta.schema.DeltaType;
import io.flinkdelta.schema.DeltaType.ArrayOf;
import io.flinkdelta.schema.DeltaType.MapOf;
import io.flinkdelta.schema.DeltaType.Primitive;
import io.flinkdelta.schema.DeltaType.Struct;
import io.flinkdelta.schema.Field;
import io.flinkdelta.schema.SchemaJson;
import io.flinkdelta.schema.Widening;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Adds a job's new columns to a schema at every depth, and widens types where the table allows. The rest stays. */
final class SchemaMerge {
    private static final String TYPE_CHANGES = "delta.typeChanges";

    private final TableState table;

    SchemaMerge(TableState table) {
        this.table = table;
    }

    Struct merge(Struct current, Struct wanted) {
        Map<String, Integer> known = current.positions();
        List<Field> fields = new ArrayList<>(current.fields());
        for (Field field : wanted.fields()) {
            Integer position = known.get(field.name());
            if (position == null) {
                // The rows from before have no value for it.
                fields.add(new Field(field.name(), field.type().withNullsAllowed(), true, field.metadata()));
            } else {
                fields.set(position, merge(fields.get(position), field.type()));
            }
        }
        return new Struct(fields);
    }

    private Field merge(Field field, DeltaType wanted) {
        ArrayNode history = Json.MAPPER.createArrayNode();
        field.metadata().getOrDefault(TYPE_CHANGES, history).forEach(history::add);
        int before = history.size();
        Field merged = field.withType(merge(field.type(), wanted, field.name(), List.of(), history));
        return history.size() == before ? merged : merged.withMetadata(TYPE_CHANGES, history);
    }

    private DeltaType merge(DeltaType current, DeltaType wanted, String field, List<String> below, ArrayNode history) {
        if (current instanceof Struct old && wanted instanceof Struct next) {
            return merge(old, next);
        } else if (current instanceof ArrayOf old && wanted instanceof ArrayOf next) {
            return new ArrayOf(
                    merge(old.element(), next.element(), field, StatsColumns.child(below, "element"), history),
                    old.containsNull());
        } else if (current instanceof MapOf old && wanted instanceof MapOf next) {
            return new MapOf(
                    merge(old.key(), next.key(), field, StatsColumns.child(below, "key"), history),
                    merge(old.value(), next.value(), field, StatsColumns.child(below, "value"), history),
                    old.valueContainsNull());
        } else if (current == Primitive.VOID) {
            return wanted.withNullsAllowed();
        } else if (current.equals(wanted) || !mayWiden(field, current, wanted)) {
            return current;
        }
        ObjectNode change = history.addObject()
                .put("fromType", SchemaJson.nameOf(current))
                .put("toType", SchemaJson.nameOf(wanted));
        if (!below.isEmpty()) {
            change.put("fieldPath", String.join(".", below));
        }
        return wanted;
    }

    /** Partition values and expressions could change their meaning with the type, so their columns keep theirs. */
    private boolean mayWiden(String field, DeltaType from, DeltaType to) {
        TableRules rules = new TableRules(table);
        boolean iceberg = table.protocol().supports(TableFeature.ICEBERG_COMPAT_V1)
                || table.protocol().supports(TableFeature.ICEBERG_COMPAT_V2);
        return table.isActive(TableFeature.TYPE_WIDENING)
                && (iceberg ? Widening.icebergAllows(from, to) : Widening.allows(from, to))
                && table.partitionSchema().find(field).isEmpty()
                && rules.expressionsNaming(field).isEmpty()
                && table.metadata()
                        .parseSchema()
                        .find(field)
                        .filter(column -> rules.generation(column).isPresent()
                                || rules.identity(column).isPresent())
                        .isEmpty();
    }
}
