package io.flinkdelta.write;

import io.flinkdelta.DeltaException;
import io.flinkdelta.schema.DeltaType;
import io.flinkdelta.schema.DeltaType.ArrayOf;
import io.flinkdelta.schema.DeltaType.MapOf;
import io.flinkdelta.schema.DeltaType.Struct;
import io.flinkdelta.schema.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Matches the input's columns to the table's by name at every depth, ignoring case and order. */
final class ColumnMatcher {
    private final List<String> problems = new ArrayList<>();

    private ColumnMatcher() {}

    /**
     * Returns the table's columns that the input supplies, each NOT NULL if either side says so. The others stay out of
     * the files, and so read as null.
     */
    static Struct match(Struct input, Struct table) {
        ColumnMatcher matcher = new ColumnMatcher();
        Struct supplied = matcher.match(input, table, "");
        if (!matcher.problems.isEmpty()) {
            throw new DeltaException("the input does not fit its schema:\n  " + String.join("\n  ", matcher.problems));
        }
        return supplied;
    }

    private Struct match(Struct input, Struct table, String prefix) {
        Map<String, Integer> unmatched = input.positions();
        List<Field> supplied = new ArrayList<>();
        for (Field column : table.fields()) {
            String path = prefix + column.name();
            Integer position = unmatched.remove(column.name());
            if (position != null) {
                Field source = input.fields().get(position);
                DeltaType type = match(source.type(), column.type(), path);
                supplied.add(new Field(column.name(), type, column.nullable() && source.nullable(), column.metadata()));
            } else if (!column.nullable()) {
                problems.add("'" + path + "' is NOT NULL in the table and absent from the input. Supply it.");
            }
        }
        unmatched
                .keySet()
                .forEach(name -> problems.add("'" + prefix + name + "' is not in the table, which has " + table.names()
                        + " there. Leave it out, or add it to the table first."));
        return new Struct(supplied);
    }

    private DeltaType match(DeltaType input, DeltaType table, String path) {
        if (input instanceof Struct from && table instanceof Struct to) {
            return match(from, to, path + ".");
        } else if (input instanceof ArrayOf from && table instanceof ArrayOf to) {
            return new ArrayOf(
                    match(from.element(), to.element(), path + ".element"), from.containsNull() && to.containsNull());
        } else if (input instanceof MapOf from && table instanceof MapOf to) {
            return new MapOf(
                    match(from.key(), to.key(), path + ".key"),
                    match(from.value(), to.value(), path + ".value"),
                    from.valueContainsNull() && to.valueContainsNull());
        } else if (!input.equals(table)) {
            problems.add("'" + path + "' is " + table + " in the table and " + input + " in the input. Declare it as "
                    + table + " and write CAST(" + path + " AS " + table + ").");
        }
        return table;
    }
}
