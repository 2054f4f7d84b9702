package io.flinkdelta.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.flinkdelta.DeltaException;
import io.flinkdelta.column.Column;
import io.flinkdelta.e2e.support.JvmDefaults;
import io.flinkdelta.e2e.support.Processes;
import io.flinkdelta.e2e.support.Spark;
import io.flinkdelta.expression.Expression;
import io.flinkdelta.expression.Values;
import io.flinkdelta.schema.DeltaType;
import io.flinkdelta.schema.DeltaType.ArrayOf;
import io.flinkdelta.schema.DeltaType.Decimal;
import io.flinkdelta.schema.DeltaType.MapOf;
import io.flinkdelta.schema.DeltaType.Primitive;
import io.flinkdelta.schema.DeltaType.Struct;
import io.flinkdelta.schema.Field;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Evaluates the cases under resources/expressions here and in Spark, and compares types, values and failures. */
class ExpressionsITCase {
    private static final ZoneId DENVER = ZoneId.of("America/Denver");
    private static final Pattern CHOICES = Pattern.compile("\\{([^}]*)}");
    private static final String FAILS = "a failure";

    /** A column, with each of its values as SQL and as we hold it. */
    private record Input(Field field, List<String> literals, List<Object> values) {}

    private record Case(String sql, Expression ours, boolean mayFailAlone) {}

    private static final List<Input> INPUTS = new ArrayList<>();
    private static Struct schema;

    private final List<String> mismatches = new ArrayList<>();

    @BeforeAll
    static void readColumns() throws IOException {
        for (String line : lines("columns.txt")) {
            String[] parts = line.split(" : ", 3);
            List<String> written = List.of((parts[2] + " ; NULL").split(" ; "));
            // We cast to no map or struct, so the first value of such a column that has all its parts gives the type.
            DeltaType type = parts[1].matches(".*(MAP|STRUCT).*")
                    ? constant(written.get(parts[1].startsWith("MAP") ? 1 : 0)).type()
                    : constant("CAST(NULL AS " + parts[1] + ")").type();
            List<String> literals = written.stream()
                    .map(value -> "CAST(" + value + " AS " + parts[1] + ")")
                    .toList();
            List<Object> values = written.stream()
                    .map(value -> constant(value).assignedTo(type).evaluate(List.of(), 0))
                    .toList();
            for (String name : parts[0].split(" ")) {
                INPUTS.add(new Input(Field.optional(name, type), literals, values));
            }
        }
        schema = new Struct(INPUTS.stream().map(Input::field).toList());
    }

    @Test
    void everyCaseAgreesWithSparkWhateverTheJvmsZoneAndLocale() throws Throwable {
        // Otherwise a = b would take over the failures of b = a in the same query.
        Spark.sql("SET spark.sql.subexpressionElimination.enabled = false");
        try {
            JvmDefaults.in("Pacific/Chatham", () -> compare(lines("cases.txt"), DENVER));
        } finally {
            Spark.sql("RESET spark.sql.subexpressionElimination.enabled");
        }

        assertThat(mismatches).isEmpty();
    }

    @Test
    void partitionFormsAgreeWhereClocksSkipMidnight() throws Exception {
        Spark.sql("SET TIME ZONE 'America/Sao_Paulo'");
        try {
            compare(
                    List.of(
                            "CAST({ts;dt;ntz} AS {DATE;TIMESTAMP;TIMESTAMP_NTZ;STRING})",
                            "{year;month;day;hour}({ts;dt;ntz})",
                            "date_format({ts;dt;ntz}, 'yyyy-MM-dd-HH')",
                            "date_trunc('{hour;day;week;month}', {ts;dt;ntz})"),
                    ZoneId.of("America/Sao_Paulo"));
        } finally {
            Spark.sql("SET TIME ZONE '" + DENVER + "'");
        }

        assertThat(mismatches).isEmpty();
    }

    @Test
    void everyLetterChangesCaseAsInSparkOrFails() throws Exception {
        List<List<Object>> letters = Spark.sql(
                "SELECT c, upper(c), lower(c) FROM (SELECT decode(unhex(lpad(hex(id), 8, '0')),"
                        + " 'UTF-32') c FROM range(131072) WHERE id NOT BETWEEN 55296 AND 57343) WHERE upper(c) <> lower(c)");
        Expression both = Expression.compile(
                "array(c, upper(c), lower(c))", Struct.of(Field.required("c", Primitive.STRING)), DENVER);
        Column column = Column.of(Primitive.STRING);
        letters.forEach(letter -> Values.append(Primitive.STRING, letter.get(0), column));

        assertThat(letters).hasSizeGreaterThan(2500);
        assertThat(IntStream.range(0, letters.size())
                        .filter(row -> !letters.get(row).equals(outcome(both, List.of(column), row))))
                .hasSizeLessThan(150)
                .allMatch(row -> FAILS.equals(outcome(both, List.of(column), row)));
    }

    @Test
    void everyFunctionHasACaseAndIsDocumented() throws Exception {
        Method names = Class.forName("io.flinkdelta.expression.Functions").getDeclaredMethod("names");
        names.setAccessible(true);
        String cases = lines("cases.txt").stream()
                .filter(line -> !line.startsWith("? "))
                .flatMap(ExpressionsITCase::expand)
                .collect(joining("\n"))
                .replaceAll("\\[\\w+]", " [] ")
                .toLowerCase(Locale.ROOT);
        String page = Files.readString(Processes.PROJECT.resolve("docs/expressions.md"))
                .toLowerCase(Locale.ROOT);

        assertThat((Set<?>) names.invoke(null)).isNotEmpty().allSatisfy(name -> {
            String quoted = Pattern.quote((String) name);
            assertThat(Pattern.compile("(?m)(^|[ (])" + quoted + "[ (]")
                            .matcher(cases)
                            .find())
                    .as("a case of %s", name)
                    .isTrue();
            assertThat(!name.toString().matches("\\w+")
                            || Pattern.compile("\\b" + quoted + "\\b")
                                    .matcher(page)
                                    .find())
                    .as("%s in the docs", name)
                    .isTrue();
        });
    }

    private void compare(List<String> lines, ZoneId zone) throws Exception {
        Map<Set<Integer>, List<Case>> byColumns = new LinkedHashMap<>();
        for (String line : lines) {
            for (String sql : expand(line.replaceFirst("^[?~] ", "")).toList()) {
                try {
                    Expression ours = Expression.compile(sql, schema, zone);
                    byColumns
                            .computeIfAbsent(ours.references(), columns -> new ArrayList<>())
                            .add(new Case(sql, ours, line.startsWith("~ ")));
                } catch (DeltaException e) {
                    if (!line.startsWith("? ")) {
                        mismatches.add(sql + " is refused: " + e.getMessage() + "\n");
                    }
                }
            }
        }
        for (var group : byColumns.entrySet()) {
            compare(group.getValue(), new Combinations(List.copyOf(group.getKey())));
        }
    }

    private void compare(List<Case> cases, Combinations rows) throws Exception {
        List<List<Object>> answers;
        try {
            answers = Spark.sql(
                    cases.stream().map(ExpressionsITCase::probe).collect(joining(", ", "SELECT ", rows.from())));
        } catch (IllegalStateException e) {
            if (cases.size() == 1) {
                mismatches.add(cases.get(0).sql + " is refused by Spark: "
                        + e.getMessage().lines().findFirst().orElse("") + "\n");
            } else {
                compare(cases.subList(0, cases.size() / 2), rows);
                compare(cases.subList(cases.size() / 2, cases.size()), rows);
            }
            return;
        }
        assertThat(answers).hasSize(rows.count);
        for (int i = 0; i < cases.size(); i++) {
            Case current = cases.get(i);
            List<String> differences = new ArrayList<>();
            if (!sparkName(current.ours.type()).equals(answers.get(0).get(2 * i))) {
                differences.add(
                        current.ours.type() + ", in Spark " + answers.get(0).get(2 * i));
            }
            for (int row = 0; row < rows.count; row++) {
                Object ours = outcome(current.ours, rows.columns, row);
                Object theirs = answers.get(row).get(2 * i + 1) instanceof List<?> boxed ? boxed.get(0) : FAILS;
                if (!Objects.equals(ours, theirs) && !(current.mayFailAlone && FAILS.equals(ours))) {
                    differences.add(rows.describe(row) + " gives " + ours + ", in Spark " + theirs);
                }
            }
            if (!differences.isEmpty()) {
                mismatches.add(current.sql + " differs " + differences.size() + " times: "
                        + differences.stream().limit(3).toList() + "\n");
            }
        }
    }

    /** The type, and the value in a struct or null for a failure: try_to_binary also swallows its argument's errors. */
    private static String probe(Case of) {
        return ("typeof(%1$s), IF(try_to_binary(nvl(CAST((%1$s) AS STRING), ''), 'utf-8') IS NULL,"
                        + " NULL, named_struct('v', %1$s))")
                .formatted(of.sql);
    }

    private static Object outcome(Expression expression, List<Column> columns, int row) {
        try {
            Object value = expression.evaluate(columns, row);
            if (expression.type().contains(Primitive.VOID)) {
                return plain(expression.type(), value);
            }
            Column stored = Column.of(expression.type());
            Values.append(expression.type(), value, stored);
            return plain(expression.type(), Values.get(expression.type(), stored, 0));
        } catch (DeltaException e) {
            return FAILS;
        }
    }

    /** A value in the form in which Spark's arrive. */
    private static Object plain(DeltaType type, Object value) {
        if (value instanceof List<?> entries && type instanceof MapOf map) {
            Map<Object, Object> result = new HashMap<>();
            entries.forEach(entry -> result.put(
                    plain(map.key(), ((List<?>) entry).get(0)), plain(map.value(), ((List<?>) entry).get(1))));
            return result;
        } else if (value instanceof List<?> parts) {
            return IntStream.range(0, parts.size())
                    .mapToObj(i -> plain(type.children().get(type instanceof Struct ? i : 0), parts.get(i)))
                    .toList();
        } else if (value instanceof Long number) {
            Instant instant = Instant.EPOCH.plus(number, ChronoUnit.MICROS);
            return switch ((Primitive) type) {
                case BYTE -> number.byteValue();
                case SHORT -> number.shortValue();
                case INTEGER -> number.intValue();
                case DATE -> LocalDate.ofEpochDay(number);
                case TIMESTAMP -> instant;
                case TIMESTAMP_NTZ -> LocalDateTime.ofInstant(instant, ZoneOffset.UTC);
                default -> number;
            };
        }
        return value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : value;
    }

    private static String sparkName(DeltaType type) {
        if (type instanceof Struct struct) {
            return struct.fields().stream()
                    .map(field -> field.name() + ":" + sparkName(field.type()))
                    .collect(joining(",", "struct<", ">"));
        } else if (type instanceof ArrayOf || type instanceof MapOf) {
            return type.children().stream()
                    .map(ExpressionsITCase::sparkName)
                    .collect(joining(",", type instanceof MapOf ? "map<" : "array<", ">"));
        }
        boolean namedAsInFlink = type instanceof Decimal
                || Set.of(Primitive.BYTE, Primitive.SHORT, Primitive.INTEGER, Primitive.LONG)
                        .contains(type);
        return (namedAsInFlink ? type.toString().replace(" ", "") : ((Primitive) type).name()).toLowerCase(Locale.ROOT);
    }

    private static Expression constant(String sql) {
        return Expression.compile(sql, Struct.of(), DENVER);
    }

    private static Stream<String> expand(String line) {
        Matcher choices = CHOICES.matcher(line);
        return !choices.find()
                ? Stream.of(line)
                : Stream.of(choices.group(1).split(";", -1))
                        .flatMap(choice ->
                                expand(line.substring(0, choices.start()) + choice + line.substring(choices.end())));
    }

    private static List<String> lines(String resource) throws IOException {
        try (InputStream in = ExpressionsITCase.class.getResourceAsStream("/expressions/" + resource)) {
            return new String(in.readAllBytes(), UTF_8)
                    .lines()
                    .filter(line -> !line.isBlank() && !line.startsWith("#"))
                    .toList();
        }
    }

    /** A row for every combination of the values of some columns. */
    private static final class Combinations {
        private final List<Integer> positions;
        private final List<Column> columns =
                schema.children().stream().map(Column::of).toList();
        private final List<List<String>> literals = new ArrayList<>();
        private final int count;

        Combinations(List<Integer> positions) {
            this.positions = positions;
            count = positions.stream()
                    .mapToInt(position -> INPUTS.get(position).values.size())
                    .reduce(1, Math::multiplyExact);
            for (int row = 0; row < count; row++) {
                literals.add(new ArrayList<>());
                int rest = row;
                for (int position : positions) {
                    Input input = INPUTS.get(position);
                    Values.append(
                            input.field.type(), input.values.get(rest % input.values.size()), columns.get(position));
                    literals.get(row).add(input.literals.get(rest % input.values.size()));
                    rest /= input.values.size();
                }
            }
        }

        String describe(int row) {
            return literals.get(row).stream().collect(joining(", ", "(", ")"));
        }

        String from() {
            return positions.isEmpty()
                    ? " FROM VALUES (0)"
                    : IntStream.range(0, count)
                                    .mapToObj(this::describe)
                                    .collect(joining(", ", " FROM VALUES ", " AS t"))
                            + positions.stream().map(schema.names()::get).collect(joining(", ", "(", ")"));
        }
    }
}
