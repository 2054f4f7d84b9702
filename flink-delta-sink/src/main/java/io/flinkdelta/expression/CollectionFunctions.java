package io.flinkdelta.expression;

import static io.flinkdelta.schema.DeltaType.Primitive.BOOLEAN;
import static io.flinkdelta.schema.DeltaType.Primitive.INTEGER;
import static io.flinkdelta.schema.DeltaType.Primitive.STRING;
import static io.flinkdelta.schema.DeltaType.Primitive.VOID;

import io.flinkdelta.schema.DeltaType;
import io.flinkdelta.schema.DeltaType.ArrayOf;
import io.flinkdelta.schema.DeltaType.MapOf;
import io.flinkdelta.schema.DeltaType.Struct;
import io.flinkdelta.schema.Field;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.LongBinaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Arrays, maps and structs. */
final class CollectionFunctions {
    private CollectionFunctions() {}

    static void addTo(Functions functions) {
        functions.add(
                "array",
                call -> call.unified()
                        .returnsOfAll(new ArrayOf(call.commonType(call.arguments()), true), values -> values));
        functions.add("named_struct", CollectionFunctions::struct);
        functions.add("map", CollectionFunctions::map);
        functions.add("[]", call -> element(call, (index, size) -> index));
        functions.add("element_at", call -> element(call, (index, size) -> index < 0 ? size + index : index - 1));
        functions.add(
                "size cardinality",
                call -> call.arity(1, 1)
                        .require(call.type(0) instanceof ArrayOf || call.type(0) instanceof MapOf)
                        .returns(INTEGER, values -> (long) values.list(0).size()));
        functions.add("array_contains", CollectionFunctions::contains);
        functions.add("array_min", call -> extreme(call, (a, b) -> Ordering.compare(b, a)));
        functions.add("array_max", call -> extreme(call, Ordering::compare));
    }

    /** Every second argument, from the first or from the second. */
    private static Call alternate(Call call, int first) {
        call.require(call.count() % 2 == 0);
        return call.with(IntStream.range(0, call.count() / 2)
                .mapToObj(i -> call.argument(2 * i + first))
                .toList());
    }

    private static Term struct(Call call) {
        Call values = alternate(call, 1);
        List<Field> fields = IntStream.range(0, values.count())
                .mapToObj(i -> Field.optional(
                        call.require(call.type(2 * i) == STRING).prepared(2 * i, name -> name), values.type(i)))
                .toList();
        return values.returnsOfAll(new Struct(fields), all -> all);
    }

    private static Term map(Call call) {
        Call keys = alternate(call, 0);
        Call values = alternate(call, 1);
        MapOf type = new MapOf(call.commonType(keys.arguments()), call.commonType(values.arguments()), true);
        // Spark normalizes floating-point keys.
        call.require(Types.isAtomic(type.key()) && !Types.isFloating(type.key()));
        Term keyArray = call.call("array", keys.arguments().toArray(Term[]::new));
        Term valueArray = call.call("array", values.arguments().toArray(Term[]::new));
        return call.with(List.of(keyArray, valueArray)).returns(type, both -> {
            Set<Object> seen = new TreeSet<>(Ordering::compare);
            if (!both.list(0).stream().allMatch(key -> key != null && seen.add(key))) {
                throw new IllegalArgumentException("a key is null or repeated");
            }
            return IntStream.range(0, seen.size())
                    .mapToObj(
                            i -> Arrays.asList(both.list(0).get(i), both.list(1).get(i)))
                    .toList();
        });
    }

    private static Term element(Call call, LongBinaryOperator position) {
        if (call.type(0) instanceof MapOf map) {
            return call.require(Types.isAtomic(map.key()) && map.key().equals(Types.common(map.key(), call.type(1))))
                    .takes(map, map.key())
                    .returns(map.value(), values -> valueOf(values.list(0), values.get(1)));
        }
        return call.require(Types.isIntegral(call.type(1)))
                .takes(call.type(0), INTEGER)
                .returns(elementType(call), values -> {
                    long at = position.applyAsLong(
                            values.integer(1), values.list(0).size());
                    if (at < 0 || at >= values.list(0).size()) {
                        throw new IllegalArgumentException("the array has no such index");
                    }
                    return values.list(0).get((int) at);
                });
    }

    private static @Nullable Object valueOf(List<?> entries, Object key) {
        for (Object entry : entries) {
            if (Ordering.compare(((List<?>) entry).get(0), key) == 0) {
                return ((List<?>) entry).get(1);
            }
        }
        return null;
    }

    private static DeltaType elementType(Call call) {
        return Values.partType(call.require(call.type(0) instanceof ArrayOf).type(0), 0);
    }

    private static Term contains(Call call) {
        DeltaType element = elementType(call);
        DeltaType wanted = call.type(1);
        call.require(Types.isAtomic(element)
                && wanted != VOID
                && (element.equals(wanted) || (Types.isIntegral(element) && Types.isIntegral(wanted))));
        return call.arity(2, 2).returns(BOOLEAN, values -> {
            if (values.list(0).stream().anyMatch(value -> Ordering.compare(value, values.get(1)) == 0)) {
                return true;
            }
            return values.list(0).stream().anyMatch(Objects::isNull) ? null : false;
        });
    }

    private static Term extreme(Call call, Comparator<Object> order) {
        return call.arity(1, 1)
                .comparable()
                .returns(
                        elementType(call),
                        values -> values.list(0).stream()
                                .filter(Objects::nonNull)
                                .max(order)
                                .orElse(null));
    }
}
