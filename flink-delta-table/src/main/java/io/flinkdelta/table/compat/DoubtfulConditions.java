package io.flinkdelta.table.compat;

import static java.util.stream.Collectors.groupingBy;

import io.flinkdelta.DeltaException;
import io.flinkdelta.InvalidRequestException;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.NestedFieldReferenceExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.functions.BuiltInFunctionDefinitions;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/** Refuses what looks like a {@link MisreadCondition}, in a JVM that does not show the planner's own condition. */
final class DoubtfulConditions {
    /** The planner offers a list or a range as several of these, each with the tested value first. */
    private static final Set<FunctionDefinition> TESTS = Set.of(
            BuiltInFunctionDefinitions.EQUALS,
            BuiltInFunctionDefinitions.NOT_EQUALS,
            BuiltInFunctionDefinitions.LESS_THAN,
            BuiltInFunctionDefinitions.LESS_THAN_OR_EQUAL,
            BuiltInFunctionDefinitions.GREATER_THAN,
            BuiltInFunctionDefinitions.GREATER_THAN_OR_EQUAL,
            BuiltInFunctionDefinitions.IS_NULL,
            BuiltInFunctionDefinitions.IS_NOT_NULL);

    private DoubtfulConditions() {}

    static void refuse(List<ResolvedExpression> offered, RowType columns) {
        List<ResolvedExpression> parts =
                offered.stream().flatMap(DoubtfulConditions::partsOf).toList();
        for (ResolvedExpression part : parts) {
            if (part instanceof NestedFieldReferenceExpression field && !hasOwnType(field, columns)) {
                throw refusal("Flink misreads a condition on a field of a field within "
                        + String.join(".", field.getFieldNames()));
            }
        }
        parts.stream()
                .filter(part -> part instanceof CallExpression call && TESTS.contains(call.getFunctionDefinition()))
                .collect(groupingBy(test -> test.getChildren().get(0).asSummaryString()))
                .forEach((value, tests) -> {
                    if (tests.size() > 1 && tests.stream().anyMatch(DoubtfulConditions::hasFixedLengthText)) {
                        throw refusal("Flink drops trailing spaces from the texts of a list or a range, as in the"
                                + " condition on " + value);
                    }
                });
    }

    private static Stream<ResolvedExpression> partsOf(ResolvedExpression expression) {
        return Stream.concat(
                Stream.of(expression), expression.getResolvedChildren().stream().flatMap(DoubtfulConditions::partsOf));
    }

    /** A misread field has the name of the array or the map, and the type of the value within it. */
    private static boolean hasOwnType(NestedFieldReferenceExpression field, RowType columns) {
        LogicalType named = columns;
        for (int position : field.getFieldIndices()) {
            named = named.getChildren().get(position);
        }
        return named.is(field.getOutputDataType().getLogicalType().getTypeRoot());
    }

    /** The planner trims only a {@code CHAR}, and leaves no sign of whether it had spaces. */
    private static boolean hasFixedLengthText(ResolvedExpression test) {
        return test.getResolvedChildren().stream()
                .anyMatch(side -> side instanceof ValueLiteralExpression
                        && side.getOutputDataType().getLogicalType().is(LogicalTypeRoot.CHAR));
    }

    private static DeltaException refusal(String fault) {
        return new InvalidRequestException(fault + ". Add --add-opens=java.base/java.lang=ALL-UNNAMED to the JVM that"
                + " plans the query, so that the connector can correct it.");
    }
}
