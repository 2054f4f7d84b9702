package io.flinkdelta.table.source;

import io.flinkdelta.scan.Filter;
import io.flinkdelta.scan.Filter.SortKey;
import io.flinkdelta.scan.Filter.Subject;
import io.flinkdelta.schema.DeltaType;
import io.flinkdelta.schema.FlinkTypes;
import io.flinkdelta.schema.Widening;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.table.expressions.NestedFieldReferenceExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.functions.BuiltInFunctionDefinition;
import org.apache.flink.table.functions.BuiltInFunctionDefinitions;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Turns one of a query's conditions into a filter that lets through at least the same rows. */
final class FilterTranslator {
    private static final Pattern PREFIX = Pattern.compile("([^%_\\\\]+)%");
    private static final int MICROSECOND_DIGITS = 6;

    private final List<String> partitionKeys;
    private boolean equivalent = true;
    private boolean onPartitions = true;

    FilterTranslator(List<String> partitionKeys) {
        this.partitionKeys = partitionKeys;
    }

    /** Whether every row of the files that pass meets the condition, so that the query need not check it again. */
    boolean isExact() {
        return equivalent && onPartitions;
    }

    /** Whether the filter passes only the rows that meet the condition. */
    boolean isEquivalent() {
        return equivalent;
    }

    /**
     * Returns a filter for the rows where the condition is true, or, if {@code negated}, false. A row where it is null
     * is in neither set. A part that cannot be translated passes all rows.
     */
    Filter translate(ResolvedExpression condition, boolean negated) {
        Optional<Filter> filter = condition instanceof CallExpression call
                ? builtInName(call).flatMap(name -> call(name, call.getResolvedChildren(), negated))
                : subject(condition).map(flag -> new Filter.Comparison(flag, SortKey.of(1), negated, !negated, false));
        equivalent &= filter.isPresent();
        return filter.orElse(Filter.ANYTHING);
    }

    private static Optional<String> builtInName(CallExpression call) {
        return call.getFunctionDefinition() instanceof BuiltInFunctionDefinition function
                ? Optional.of(function.getName())
                : Optional.empty();
    }

    private Optional<Filter> call(String name, List<ResolvedExpression> operands, boolean negated) {
        return switch (name) {
            case "not" -> Optional.of(translate(operands.get(0), !negated));
            case "and", "or" -> {
                List<Filter> parts =
                        operands.stream().map(part -> translate(part, negated)).toList();
                yield Optional.of(name.equals("and") == negated ? new Filter.Any(parts) : new Filter.All(parts));
            }
            case "isNull", "isNotNull" ->
                subject(operands.get(0)).map(column -> new Filter.Nullness(column, name.equals("isNull") != negated));
            case "isTrue", "isFalse" ->
                negated ? Optional.empty() : Optional.of(translate(operands.get(0), name.equals("isFalse")));
            case "equals" -> compare(operands, negated, false, true, false);
            case "notEquals" -> compare(operands, negated, true, false, true);
            case "lessThan" -> compare(operands, negated, true, false, false);
            case "lessThanOrEqual" -> compare(operands, negated, true, true, false);
            case "greaterThan" -> compare(operands, negated, false, false, true);
            case "greaterThanOrEqual" -> compare(operands, negated, false, true, true);
            // Flink 1.20 has the name in lower case.
            case "LIKE", "like" ->
                negated || operands.size() > 2 ? Optional.empty() : like(operands.get(0), operands.get(1));
            default -> Optional.empty();
        };
    }

    private Optional<Filter> compare(
            List<ResolvedExpression> sides, boolean negated, boolean less, boolean equal, boolean greater) {
        if (sides.get(0) instanceof ValueLiteralExpression && !(sides.get(1) instanceof ValueLiteralExpression)) {
            return compare(List.of(sides.get(1), sides.get(0)), negated, greater, equal, less);
        }
        return subject(sides.get(0))
                // A file's bounds leave out NaN, which passes <> and every negated comparison.
                .filter(column -> !isApproximate(column.type()) || !(negated || (less && greater)))
                .flatMap(column -> key(sides.get(1), column.type())
                        .map(value -> new Filter.Comparison(
                                column, value, less != negated, equal != negated, greater != negated)));
    }

    private Optional<Filter> like(ResolvedExpression text, ResolvedExpression pattern) {
        equivalent = false;
        Optional<SortKey> prefix = pattern instanceof ValueLiteralExpression literal
                ? literal.getValueAs(String.class)
                        .map(PREFIX::matcher)
                        .filter(Matcher::matches)
                        .map(match -> SortKey.of(match.group(1)))
                : Optional.empty();
        return subject(text)
                .filter(column -> column.type().is(LogicalTypeRoot.VARCHAR))
                .flatMap(column -> prefix.map(start -> new Filter.All(List.of(
                        new Filter.Comparison(column, start, false, true, true),
                        new Filter.Comparison(column, start.pastPrefix(), true, false, false)))));
    }

    private Optional<Subject> subject(ResolvedExpression expression) {
        LogicalType type = expression.getOutputDataType().getLogicalType();
        if (expression instanceof CallExpression call
                && call.getFunctionDefinition().equals(BuiltInFunctionDefinitions.CAST)) {
            ResolvedExpression inner = call.getResolvedChildren().get(0);
            return keepsValues(inner.getOutputDataType().getLogicalType(), type) ? subject(inner) : Optional.empty();
        }
        List<String> path = expression instanceof FieldReferenceExpression column
                ? List.of(column.getName())
                : expression instanceof NestedFieldReferenceExpression field
                        ? List.of(field.getFieldNames())
                        : List.of();
        if (path.isEmpty() || !isComparable(type)) {
            return Optional.empty();
        }
        boolean partition = partitionKeys.contains(path.get(0));
        onPartitions &= partition;
        equivalent &= !isApproximate(type);
        return Optional.of(new Subject(path, type, partition));
    }

    private static boolean isComparable(LogicalType type) {
        return type.isAnyOf(LogicalTypeFamily.NUMERIC, LogicalTypeFamily.TIMESTAMP)
                || type.isAnyOf(LogicalTypeRoot.BOOLEAN, LogicalTypeRoot.VARCHAR, LogicalTypeRoot.DATE);
    }

    private static boolean isApproximate(LogicalType type) {
        return type.is(LogicalTypeFamily.APPROXIMATE_NUMERIC);
    }

    /** Whether a cast is one of those that the planner adds to compare a column with a wider literal. */
    private static boolean keepsValues(LogicalType from, LogicalType to) {
        if (from.is(LogicalTypeFamily.EXACT_NUMERIC) && to.is(LogicalTypeFamily.EXACT_NUMERIC)) {
            DeltaType narrow = FlinkTypes.primitive(from);
            DeltaType wide = FlinkTypes.primitive(to);
            return narrow.equals(wide) || Widening.allows(narrow, wide);
        }
        return from.is(LogicalTypeFamily.TIMESTAMP)
                && to.is(from.getTypeRoot())
                && LogicalTypeChecks.getPrecision(to) >= LogicalTypeChecks.getPrecision(from);
    }

    /** Returns a literal's value, unless Flink would convert the column to compare the two. */
    private static Optional<SortKey> key(ResolvedExpression expression, LogicalType column) {
        if (!(expression instanceof ValueLiteralExpression literal)) {
            return Optional.empty();
        }
        LogicalType type = literal.getOutputDataType().getLogicalType();
        if (column.is(LogicalTypeFamily.NUMERIC)) {
            return literal.getValueAs(Number.class)
                    .filter(number -> type.is(LogicalTypeFamily.NUMERIC) && Double.isFinite(number.doubleValue()))
                    .filter(number -> isApproximate(column) || !isApproximate(type))
                    .map(number -> SortKey.of(new BigDecimal(number.toString())));
        } else if (column.is(LogicalTypeRoot.VARCHAR) && type.is(LogicalTypeFamily.CHARACTER_STRING)) {
            return literal.getValueAs(String.class).map(SortKey::of);
        } else if (!type.is(column.getTypeRoot())) {
            return Optional.empty();
        }
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> literal.getValueAs(Boolean.class).map(flag -> SortKey.of(flag ? 1 : 0));
            case DATE -> literal.getValueAs(LocalDate.class).map(date -> SortKey.of(date.toEpochDay()));
            case TIMESTAMP_WITHOUT_TIME_ZONE ->
                literal.getValueAs(LocalDateTime.class).map(time -> micros(time.toInstant(ZoneOffset.UTC)));
            default -> literal.getValueAs(Instant.class).map(FilterTranslator::micros);
        };
    }

    private static SortKey micros(Instant time) {
        BigDecimal seconds = BigDecimal.valueOf(time.getEpochSecond()).add(BigDecimal.valueOf(time.getNano(), 9));
        return SortKey.of(seconds.movePointRight(MICROSECOND_DIGITS));
    }
}
