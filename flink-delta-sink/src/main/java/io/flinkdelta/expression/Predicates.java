package io.flinkdelta.expression;

import static io.flinkdelta.schema.DeltaType.Primitive.BOOLEAN;
import static io.flinkdelta.schema.DeltaType.Primitive.DOUBLE;

import io.flinkdelta.schema.DeltaType;
import java.util.List;
import java.util.function.IntPredicate;

/** Comparisons and three-valued logic. */
final class Predicates {
    private Predicates() {}

    static void addTo(Functions functions) {
        functions.add("= ==", call -> comparison(call, order -> order == 0));
        functions.add("<> !=", call -> comparison(call, order -> order != 0));
        functions.add("<", call -> comparison(call, order -> order < 0));
        functions.add("<= !>", call -> comparison(call, order -> order <= 0));
        functions.add(">", call -> comparison(call, order -> order > 0));
        functions.add(">= !<", call -> comparison(call, order -> order >= 0));
        functions.add(
                "<=>",
                call -> operands(call).returnsOfAll(BOOLEAN, both -> Ordering.compare(both.get(0), both.get(1)) == 0));
        functions.add("in", call -> in(call.arity(2, Integer.MAX_VALUE).comparable()));
        functions.add("and", call -> connective(call.arity(2, 2).conditions(), false));
        functions.add("or", call -> connective(call.arity(2, 2).conditions(), true));
        functions.add("not", call -> call.takes(BOOLEAN).returns(BOOLEAN, values -> !(Boolean) values.get(0)));
        functions.add("isnull", call -> call.arity(1, 1).returnsOfAll(BOOLEAN, values -> values.get(0) == null));
        functions.add("isnotnull", call -> call.arity(1, 1).returnsOfAll(BOOLEAN, values -> values.get(0) != null));
        functions.add(
                "isnan",
                call -> call.takes(DOUBLE)
                        .returnsOfAll(BOOLEAN, values -> values.get(0) instanceof Double real && real.isNaN()));
    }

    private static Call operands(Call call) {
        // Inside arrays and structs, a comparison converts less than other functions do.
        call.arity(2, 2)
                .require(Types.isAtomic(call.type(0))
                        || Types.isAtomic(call.type(1))
                        || leaves(call.type(0)).equals(leaves(call.type(1))));
        return Arithmetic.withDecimalLiterals(call).comparable();
    }

    private static List<DeltaType> leaves(DeltaType type) {
        return type.walk().filter(Types::isAtomic).toList();
    }

    private static Term comparison(Call call, IntPredicate holds) {
        return operands(call).returns(BOOLEAN, values -> holds.test(Ordering.compare(values.get(0), values.get(1))));
    }

    private static Term in(Call call) {
        List<Term> candidates = call.arguments().subList(1, call.count());
        return Term.of(BOOLEAN, call.arguments(), (columns, row) -> {
            Object value = call.argument(0).evaluate(columns, row);
            if (value == null) {
                return null;
            }
            Boolean otherwise = false;
            for (Term term : candidates) {
                Object candidate = term.evaluate(columns, row);
                if (candidate == null) {
                    otherwise = null;
                } else if (Ordering.compare(value, candidate) == 0) {
                    return true;
                }
            }
            return otherwise;
        });
    }

    /** AND or OR. The right side is not evaluated once the left has the decisive value. */
    private static Term connective(Call call, Boolean decisive) {
        Term left = call.argument(0);
        Term right = call.argument(1);
        return Term.of(BOOLEAN, call.arguments(), (columns, row) -> {
            Object first = left.evaluate(columns, row);
            if (decisive.equals(first)) {
                return first;
            }
            Object second = right.evaluate(columns, row);
            return first != null || decisive.equals(second) ? second : null;
        });
    }
}
