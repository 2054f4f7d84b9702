package io.flinkdelta.expression;

import static io.flinkdelta.schema.DeltaType.Primitive.BYTE;
import static io.flinkdelta.schema.DeltaType.Primitive.DATE;
import static io.flinkdelta.schema.DeltaType.Primitive.DOUBLE;
import static io.flinkdelta.schema.DeltaType.Primitive.FLOAT;
import static io.flinkdelta.schema.DeltaType.Primitive.INTEGER;
import static io.flinkdelta.schema.DeltaType.Primitive.LONG;
import static io.flinkdelta.schema.DeltaType.Primitive.VOID;

import io.flinkdelta.schema.DeltaType;
import io.flinkdelta.schema.DeltaType.Decimal;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.function.LongBinaryOperator;
import java.util.function.LongUnaryOperator;
import java.util.function.UnaryOperator;

/** The arithmetic and bitwise operators. Overflow and division by zero are errors. */
final class Arithmetic {
    private static final int MIN_QUOTIENT_SCALE = 6;

    /** One operator in each kind of number. */
    private record Operator(
            LongBinaryOperator onIntegers,
            DoubleBinaryOperator onReals,
            BinaryOperator<BigDecimal> onDecimals,
            BinaryOperator<Decimal> decimalType) {}

    private static final Operator ADD =
            new Operator(Math::addExact, (a, b) -> a + b, BigDecimal::add, Arithmetic::sumType);
    private static final Operator SUBTRACT =
            new Operator(Math::subtractExact, (a, b) -> a - b, BigDecimal::subtract, Arithmetic::sumType);
    private static final Operator MULTIPLY = new Operator(
            Math::multiplyExact,
            (a, b) -> a * b,
            BigDecimal::multiply,
            (a, b) -> Types.decimalResult(Types.wholeDigits(a) + Types.wholeDigits(b) + 1, a.scale() + b.scale()));
    private static final Operator REMAINDER =
            new Operator((a, b) -> a % b, (a, b) -> a % divisor(b), BigDecimal::remainder, Arithmetic::remainderType);

    private Arithmetic() {}

    static void addTo(Functions functions) {
        functions.add("+", Arithmetic::plus);
        functions.add("-", Arithmetic::minus);
        functions.add("*", call -> apply(MULTIPLY, operands(call)));
        functions.add("/", division(Arithmetic::divide));
        functions.add("% mod", division(call -> apply(REMAINDER, call)));
        functions.add("pmod", division(Arithmetic::positiveRemainder));
        functions.add("div", division(Arithmetic::quotient));
        functions.add("positive", call -> signed(call, a -> a, a -> a, a -> a));
        functions.add("negative", call -> signed(call, Math::negateExact, a -> -a, Arithmetic::negate));
        functions.add("abs", call -> signed(call, Math::absExact, Math::abs, a -> a.signum() < 0 ? negate(a) : a));
        functions.add("&", call -> bitwise(call, (a, b) -> a & b));
        functions.add("|", call -> bitwise(call, (a, b) -> a | b));
        functions.add("^", call -> bitwise(call, (a, b) -> a ^ b));
        functions.add(
                "~",
                call -> call.arity(1, 1)
                        .require(Types.isIntegral(call.type(0)))
                        .returns(call.type(0), values -> ~values.integer(0)));
        functions.add("<< shiftleft", call -> shift(call, (a, n) -> (int) a << n, (a, n) -> a << n));
        functions.add(">> shiftright", call -> shift(call, (a, n) -> (int) a >> n, (a, n) -> a >> n));
        functions.add(">>> shiftrightunsigned", call -> shift(call, (a, n) -> (int) a >>> n, (a, n) -> a >>> n));
    }

    /** Beside a decimal, an integer literal counts as a decimal of just its own digits. */
    static Call withDecimalLiterals(Call call) {
        if (!(call.type(0) instanceof Decimal || call.type(1) instanceof Decimal)) {
            return call;
        }
        return call.with(call.arguments().stream()
                .map(term -> term.dependence() == Term.Dependence.LITERAL
                                && Types.isIntegral(term.type())
                                && term.type() != BYTE
                                && term.constantValue() instanceof Long value
                        ? Casts.cast(term, new Decimal(BigDecimal.valueOf(value).precision(), 0), call.zone())
                        : term)
                .toList());
    }

    /** Brings both operands to one numeric type, or to two decimal ones. */
    private static Call operands(Call written) {
        Call call = withDecimalLiterals(written.arity(2, 2));
        DeltaType common = call.commonType(call.arguments());
        written.require(Types.isNumeric(common));
        return common instanceof Decimal && call.type(0) != VOID && call.type(1) != VOID
                ? call.takes(Types.asDecimal(call.type(0)), Types.asDecimal(call.type(1)))
                : call.unified();
    }

    private static Term plus(Call call) {
        if (call.type(0) == DATE || call.type(1) == DATE) {
            int date = call.type(0) == DATE ? 0 : 1;
            return call.require(Types.isIntegral(call.type(1 - date)))
                    .call("date_add", call.argument(date), call.argument(1 - date));
        }
        return apply(ADD, operands(call));
    }

    private static Term minus(Call call) {
        return call.type(0) == DATE && Types.isIntegral(call.type(1))
                ? call.call("date_sub", call.argument(0), call.argument(1))
                : apply(SUBTRACT, operands(call));
    }

    private static Term apply(Operator operator, Call call) {
        DeltaType type = call.type(0);
        if (type instanceof Decimal left) {
            Decimal result = operator.decimalType.apply(left, (Decimal) call.type(1));
            return call.returns(
                    result,
                    values -> Numbers.fit(result, operator.onDecimals.apply(values.decimal(0), values.decimal(1))));
        } else if (Types.isFloating(type)) {
            // A double has so many more digits than a float that rounding twice changes nothing.
            return call.returns(
                    type,
                    values -> Numbers.convert(operator.onReals.applyAsDouble(values.real(0), values.real(1)), type));
        }
        return call.returns(
                type,
                values -> Numbers.fit(type, operator.onIntegers.applyAsLong(values.integer(0), values.integer(1))));
    }

    /** With a null divisor the dividend is not evaluated, and so cannot fail. */
    private static Function<Call, Term> division(Function<Call, Term> kind) {
        return written -> {
            Call call = operands(written);
            Term result = kind.apply(call);
            Term divisor = call.argument(1);
            return Term.of(
                    result.type(),
                    List.of(divisor, result),
                    (columns, row) -> divisor.evaluate(columns, row) == null ? null : result.evaluate(columns, row));
        };
    }

    private static Term divide(Call call) {
        if (call.type(0) instanceof Decimal left && call.type(1) instanceof Decimal right) {
            Decimal result = Types.decimalResult(
                    Types.wholeDigits(left) + right.scale(),
                    Math.max(MIN_QUOTIENT_SCALE, left.scale() + right.precision() + 1));
            return call.returns(
                    result,
                    values -> Numbers.fit(
                            result, values.decimal(0).divide(values.decimal(1), result.scale(), RoundingMode.HALF_UP)));
        }
        return call.takes(DOUBLE, DOUBLE).returns(DOUBLE, values -> values.real(0) / divisor(values.real(1)));
    }

    private static Term quotient(Call call) {
        if (call.type(0) instanceof Decimal) {
            return call.returns(
                    LONG, values -> Numbers.truncate(values.decimal(0).divideToIntegralValue(values.decimal(1))));
        }
        return call.require(Types.isIntegral(call.type(0)))
                .returns(
                        LONG,
                        values -> values.integer(1) == -1
                                ? Math.negateExact(values.integer(0))
                                : values.integer(0) / values.integer(1));
    }

    /** A negative remainder gets the divisor added, in the arithmetic of the operands' type, and is divided again. */
    private static Term positiveRemainder(Call call) {
        DeltaType type = call.type(0);
        Operator operator = new Operator(
                (a, b) -> a % b < 0 ? Numbers.wrap(type == LONG ? LONG : INTEGER, a % b + b) % b : a % b,
                (a, b) -> a % divisor(b) < 0 ? (type == FLOAT ? (float) (a % b + b) : a % b + b) % b : a % b,
                (a, b) -> a.remainder(b).signum() < 0 ? a.remainder(b).add(b).remainder(b) : a.remainder(b),
                Arithmetic::remainderType);
        return apply(operator, call);
    }

    private static Term signed(
            Call written,
            LongUnaryOperator onInteger,
            DoubleUnaryOperator onReal,
            UnaryOperator<BigDecimal> onDecimal) {
        DeltaType type = Types.isNumeric(written.type(0)) ? written.type(0) : DOUBLE;
        Call call = written.takes(type);
        if (type instanceof Decimal) {
            return call.returns(type, values -> onDecimal.apply(values.decimal(0)));
        }
        return Types.isFloating(type)
                ? call.returns(type, values -> Numbers.convert(onReal.applyAsDouble(values.real(0)), type))
                : call.returns(type, values -> Numbers.fit(type, onInteger.applyAsLong(values.integer(0))));
    }

    private static Term bitwise(Call written, LongBinaryOperator operator) {
        Call call = operands(written);
        return call.require(Types.isIntegral(call.type(0)))
                .returns(call.type(0), values -> operator.applyAsLong(values.integer(0), values.integer(1)));
    }

    private static Term shift(Call call, LongBinaryOperator onInt, LongBinaryOperator onLong) {
        DeltaType type = call.type(0) == LONG ? LONG : INTEGER;
        LongBinaryOperator operator = type == LONG ? onLong : onInt;
        return call.takes(type, INTEGER)
                .returns(type, values -> operator.applyAsLong(values.integer(0), values.integer(1)));
    }

    private static BigDecimal negate(BigDecimal value) {
        if (value.round(MathContext.DECIMAL128).compareTo(value) != 0) {
            throw new ArithmeticException("Spark would round it to 34 digits");
        }
        return value.negate();
    }

    private static double divisor(double value) {
        if (value == 0) {
            throw new ArithmeticException("division by zero");
        }
        return value;
    }

    private static Decimal sumType(Decimal a, Decimal b) {
        return Types.decimalResult(
                Math.max(Types.wholeDigits(a), Types.wholeDigits(b)) + 1, Math.max(a.scale(), b.scale()));
    }

    private static Decimal remainderType(Decimal a, Decimal b) {
        return Types.decimalResult(
                Math.min(Types.wholeDigits(a), Types.wholeDigits(b)), Math.max(a.scale(), b.scale()));
    }
}
