package io.flinkdelta.expression;

import static io.flinkdelta.schema.DeltaType.Primitive.DOUBLE;
import static io.flinkdelta.schema.DeltaType.Primitive.INTEGER;
import static io.flinkdelta.schema.DeltaType.Primitive.LONG;
import static io.flinkdelta.schema.DeltaType.Primitive.STRING;

import io.flinkdelta.schema.DeltaType;
import io.flinkdelta.schema.DeltaType.Decimal;
import java.math.RoundingMode;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.stream.LongStream;

/** Rounding, and functions of doubles. Each uses {@link Math} or {@link StrictMath} as Spark's does, to the last bit. */
final class MathFunctions {
    private static final int MAX_FACTORIAL = 20;

    private MathFunctions() {}

    static void addTo(Functions functions) {
        functions.add("round", call -> round(call, RoundingMode.HALF_UP));
        functions.add("bround", call -> round(call, RoundingMode.HALF_EVEN));
        functions.add("ceil ceiling", call -> whole(call.arity(1, 1), RoundingMode.CEILING, Math::ceil));
        functions.add("floor", call -> whole(call.arity(1, 1), RoundingMode.FLOOR, Math::floor));
        functions.add("rint", unary(Math::rint));
        functions.add("sign signum", unary(Math::signum));
        functions.add("sqrt", unary(Math::sqrt));
        functions.add("cbrt", unary(Math::cbrt));
        functions.add("exp", unary(StrictMath::exp));
        functions.add("expm1", unary(StrictMath::expm1));
        functions.add("pow power", binary(StrictMath::pow));
        functions.add("hypot", binary(Math::hypot));
        functions.add("ln", logarithm(0, StrictMath::log));
        functions.add("log10", logarithm(0, StrictMath::log10));
        functions.add("log2", logarithm(0, x -> StrictMath.log(x) / StrictMath.log(2)));
        functions.add("log1p", logarithm(-1, StrictMath::log1p));
        functions.add(
                "log",
                call -> call.count() == 1
                        ? call.call("ln", call.argument(0))
                        : call.takes(DOUBLE, DOUBLE)
                                .returns(
                                        DOUBLE,
                                        values -> values.real(0) <= 0 || values.real(1) <= 0
                                                ? null
                                                : StrictMath.log(values.real(1)) / StrictMath.log(values.real(0))));
        functions.add("sin", unary(Math::sin));
        functions.add("cos", unary(Math::cos));
        functions.add("tan", unary(Math::tan));
        functions.add("cot", unary(x -> 1 / Math.tan(x)));
        functions.add("asin", unary(Math::asin));
        functions.add("acos", unary(Math::acos));
        functions.add("atan", unary(Math::atan));
        functions.add("atan2", binary((y, x) -> Math.atan2(y + 0.0, x + 0.0)));
        functions.add("sinh", unary(Math::sinh));
        functions.add("cosh", unary(Math::cosh));
        functions.add("tanh", unary(Math::tanh));
        functions.add("degrees", unary(Math::toDegrees));
        functions.add("radians", unary(Math::toRadians));
        functions.add("pi", call -> call.takes().returns(DOUBLE, none -> Math.PI));
        functions.add("e", call -> call.takes().returns(DOUBLE, none -> Math.E));
        functions.add(
                "bin", call -> call.takes(LONG).returns(STRING, values -> Long.toBinaryString(values.integer(0))));
        functions.add(
                "factorial",
                call -> call.takes(INTEGER)
                        .returns(
                                LONG,
                                values -> values.integer(0) < 0 || values.integer(0) > MAX_FACTORIAL
                                        ? null
                                        : LongStream.rangeClosed(1, values.integer(0))
                                                .reduce(1, Math::multiplyExact)));
    }

    private static Function<Call, Term> unary(DoubleUnaryOperator function) {
        return call -> call.takes(DOUBLE).returns(DOUBLE, values -> function.applyAsDouble(values.real(0)));
    }

    private static Function<Call, Term> binary(DoubleBinaryOperator function) {
        return call -> call.takes(DOUBLE, DOUBLE)
                .returns(DOUBLE, values -> function.applyAsDouble(values.real(0), values.real(1)));
    }

    private static Function<Call, Term> logarithm(double asymptote, DoubleUnaryOperator function) {
        return call -> call.takes(DOUBLE)
                .returns(DOUBLE, values -> values.real(0) <= asymptote ? null : function.applyAsDouble(values.real(0)));
    }

    private static Term whole(Call call, RoundingMode mode, DoubleUnaryOperator onReal) {
        if (call.type(0) instanceof Decimal decimal) {
            Decimal result = decimal.scale() == 0 ? decimal : new Decimal(Types.wholeDigits(decimal) + 1, 0);
            return call.returns(result, values -> values.decimal(0).setScale(0, mode));
        }
        return call.type(0) == LONG
                ? call.returns(LONG, values -> values.get(0))
                : call.takes(DOUBLE).returns(LONG, values -> (long) onReal.applyAsDouble(values.real(0)));
    }

    private static Term round(Call written, RoundingMode mode) {
        DeltaType type = Types.isNumeric(written.type(0)) ? written.type(0) : DOUBLE;
        Call call = written.takes(1, type, INTEGER);
        int digits = call.count() == 1 ? 0 : call.prepared(1, MathFunctions::digits);
        DeltaType result = type instanceof Decimal decimal ? roundedType(decimal, digits) : type;
        return call.returns(
                result,
                values -> Double.isFinite(values.real(0))
                        ? Numbers.convert(Numbers.exact((Number) values.get(0)).setScale(digits, mode), result)
                        : values.get(0));
    }

    private static int digits(String text) {
        int digits = Integer.parseInt(text);
        if (digits <= -Types.MAX_PRECISION || digits > Types.MAX_PRECISION) {
            throw new IllegalArgumentException("no decimal has so many digits");
        }
        return digits;
    }

    private static Decimal roundedType(Decimal type, int digits) {
        int scale = Math.max(Math.min(type.scale(), digits), 0);
        int wholeDigits = Math.max(Types.wholeDigits(type), -digits) + 1;
        return new Decimal(Math.min(wholeDigits + scale, Types.MAX_PRECISION), scale);
    }
}
