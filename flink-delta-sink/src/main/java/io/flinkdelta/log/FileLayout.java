package io.flinkdelta.log;

import io.flinkdelta.DeltaException;
import io.flinkdelta.schema.DeltaType;
import io.flinkdelta.schema.DeltaType.ArrayOf;
import io.flinkdelta.schema.DeltaType.Decimal;
import io.flinkdelta.schema.DeltaType.MapOf;
import io.flinkdelta.schema.DeltaType.Primitive;
import io.flinkdelta.schema.DeltaType.Struct;
import io.flinkdelta.schema.Field;
import io.flinkdelta.schema.SchemaJson;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What a writer assumed of the table when it wrote some files. They may be committed for as long as that still holds.
 *
 * @param schemaString the columns that the rows supplied, under their physical names
 * @param partitionColumns physical names too
 */
public record FileLayout(
        String tableId, String schemaString, List<String> partitionColumns, boolean partitionColumnsInFiles) {
    private static final List<Primitive> INTEGERS =
            List.of(Primitive.BYTE, Primitive.SHORT, Primitive.INTEGER, Primitive.LONG);

    /** The conflict check of an append: it read no rows, so only a change of the table itself can stand in its way. */
    void requireFits(TableState table) {
        if (!tableId.equals(table.metadata().id())) {
            throw changed("it was replaced by another table");
        }
        if (!Set.copyOf(partitionColumns)
                .equals(Set.copyOf(table.physical(table.partitionSchema()).names()))) {
            throw changed("it is now partitioned by " + table.metadata().partitionColumns());
        }
        if (table.needsPartitionColumnsInFiles() && !partitionColumnsInFiles && !partitionColumns.isEmpty()) {
            throw changed("Iceberg compatibility was turned on");
        }
        requireFits(SchemaJson.parse(schemaString), table.metadata().parseSchema(), "", table);
    }

    private static void requireFits(Struct written, Struct current, String prefix, TableState table) {
        Map<String, Field> unmatched = new LinkedHashMap<>();
        written.fields().forEach(field -> unmatched.put(field.name(), field));
        List<String> physicalNames = table.physical(current).names();
        for (int i = 0; i < physicalNames.size(); i++) {
            Field column = current.fields().get(i);
            Field field = unmatched.remove(physicalNames.get(i));
            requireNullsFit(field == null || field.nullable(), column.nullable(), prefix + column.name());
            if (field != null) {
                requireFits(field.type(), column.type(), prefix + column.name(), table);
            }
        }
        if (!unmatched.isEmpty()) {
            throw changed(
                    "the column '" + prefix + unmatched.keySet().iterator().next() + "' was dropped");
        }
    }

    private static void requireFits(DeltaType written, DeltaType current, String path, TableState table) {
        if (written instanceof Struct from && current instanceof Struct to) {
            requireFits(from, to, path + ".", table);
        } else if (written instanceof ArrayOf from && current instanceof ArrayOf to) {
            requireNullsFit(from.containsNull(), to.containsNull(), path + ".element");
            requireFits(from.element(), to.element(), path + ".element", table);
        } else if (written instanceof MapOf from && current instanceof MapOf to) {
            requireNullsFit(from.valueContainsNull(), to.valueContainsNull(), path + ".value");
            requireFits(from.key(), to.key(), path + ".key", table);
            requireFits(from.value(), to.value(), path + ".value", table);
        } else if (!written.equals(current) && !(readersWiden(table) && widens(written, current))) {
            throw changed("the column '" + path + "' changed from " + written + " to " + current);
        }
    }

    private static void requireNullsFit(boolean mayHoldNulls, boolean nullable, String path) {
        if (mayHoldNulls && !nullable) {
            throw changed("the column '" + path + "' is now NOT NULL");
        }
    }

    private static boolean readersWiden(TableState table) {
        return table.protocol().supports(TableFeature.TYPE_WIDENING)
                || table.protocol().supports(TableFeature.TYPE_WIDENING_PREVIEW);
    }

    /** The changes that the type widening feature allows. */
    private static boolean widens(DeltaType from, DeltaType to) {
        int rank = from instanceof Primitive primitive ? INTEGERS.indexOf(primitive) : -1;
        if (to instanceof Decimal wide) {
            DeltaType exact = rank < 0 ? from : new Decimal(from == Primitive.LONG ? 20 : 10, 0);
            return exact instanceof Decimal narrow
                    && wide.scale() >= narrow.scale()
                    && wide.precision() - wide.scale() >= narrow.precision() - narrow.scale();
        } else if (to == Primitive.DOUBLE) {
            return from == Primitive.FLOAT || (rank >= 0 && from != Primitive.LONG);
        } else if (to == Primitive.TIMESTAMP_NTZ) {
            return from == Primitive.DATE;
        }
        return rank >= 0 && to instanceof Primitive primitive && INTEGERS.indexOf(primitive) > rank;
    }

    private static DeltaException changed(String how) {
        return new DeltaException("the files of this commit no longer fit it: " + how + " after they were written. Undo"
                + " the change, or start the job without state from the source position of its last commit.");
    }
}
