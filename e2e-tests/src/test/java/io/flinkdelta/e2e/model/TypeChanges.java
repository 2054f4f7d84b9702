package io.flinkdelta.e2e.model;

import static io.flinkdelta.e2e.model.AddedType.NUMBER;
import static io.flinkdelta.e2e.model.AddedType.ONE_FIELD;
import static io.flinkdelta.e2e.model.AddedType.REQUIRED;
import static io.flinkdelta.e2e.model.AddedType.TWO_FIELDS;
import static io.flinkdelta.e2e.model.AddedType.WIDE;

import io.flinkdelta.compat.FlinkLine;
import io.flinkdelta.e2e.model.Statement.Write;
import io.flinkdelta.e2e.support.Rows;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** The ALTER TABLE statements that change a column's type. Each waits until the table has such a column. */
final class TypeChanges {
    private static final List<Kind> OF_NUMBERS = List.of(
            Kind.of("add a required number", TypeChanges::addRequired).batch(),
            change("drop NOT NULL", REQUIRED, NUMBER, UnaryOperator.identity()),
            change("widen a type", NUMBER, WIDE, number -> ((Integer) number).longValue()));
    private static final List<Kind> OF_ROWS = List.of(
            Kind.of("add a row", context -> addAndFill(context, "s", ONE_FIELD)).batch(),
            change("add a field", ONE_FIELD, TWO_FIELDS, row -> Rows.row(((List<?>) row).get(0), null)));

    private TypeChanges() {}

    /** Before 2.2, Flink refuses the UPDATE that fills a row. */
    static List<Kind> kinds() {
        return FlinkLine.isAtLeast("2.2")
                ? Stream.concat(OF_NUMBERS.stream(), OF_ROWS.stream()).toList()
                : OF_NUMBERS;
    }

    /** The column is filled first, so that files have values of the old type. */
    private static Write addAndFill(Context context, String name, AddedType type) {
        context.session().start("ALTER TABLE t ADD " + name + " " + type.sql.replace(" NOT NULL", ""));
        return new Write(
                "UPDATE t SET " + name + " = " + type.expression,
                table -> table.addColumn(name)
                        .withType(name, type)
                        .update(
                                row -> true,
                                row -> row.set(
                                        row.size() - 1, type.value.apply(name, (Integer) row.get(ModelTable.G)))));
    }

    private static Write addRequired(Context context) {
        Write fill = addAndFill(context, "n", REQUIRED);
        try {
            context.session().run(fill.sql());
            // A deleted row must not have null there either.
            context.session().run("CALL sys.compact(`table` => 'default.t', purge => true)");
            context.session().run("ALTER TABLE t SET ('delta.enableTypeWidening' = 'true')");
        } catch (Exception e) {
            throw new AssertionError(e);
        }
        return new Write("ALTER TABLE t MODIFY n " + REQUIRED.sql, fill.effect());
    }

    private static Kind change(String kind, AddedType from, AddedType to, UnaryOperator<Object> convert) {
        return Kind.of(kind, context -> {
                    String name = columnOf(context.table(), from).orElseThrow();
                    int at = context.table().columns().indexOf(name);
                    return new Write(
                            "ALTER TABLE t MODIFY " + name + " " + to.sql,
                            table -> table.withType(name, to)
                                    .update(
                                            row -> row.get(at) != null,
                                            row -> row.set(at, convert.apply(row.get(at)))));
                })
                .when(table -> columnOf(table, from).isPresent());
    }

    private static Optional<String> columnOf(ModelTable table, AddedType type) {
        return table.addedColumns().stream()
                .filter(name -> table.typeOf(name) == type)
                .findFirst();
    }
}
