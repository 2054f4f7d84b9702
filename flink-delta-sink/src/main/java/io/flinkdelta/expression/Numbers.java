package io.flinkdelta.expression;

import static io.flinkdelta.schema.DeltaType.Primitive.BYTE;
import static io.flinkdelta.schema.DeltaType.Primitive.DOUBLE;
import static io.flinkdelta.schema.DeltaType.Primitive.FLOAT;
import static io.flinkdelta.schema.DeltaType.Primitive.LONG;
import static io.flinkdelta.schema.DeltaType.Primitive.SHORT;

import io.flinkdelta.schema.DeltaType;
import io.flinkdelta.schema.DeltaType.Decimal;
import java.math.BigDecimal;
import java.math.RoundingMode;
import org.jspecify.annotations.Nullable;

/** Conversions between numbers. What does not fit is an {@link ArithmeticException}. */
final class Numbers {
    private Numbers() {}

    static ArithmeticException overflow(DeltaType type) {
        return new ArithmeticException("out of the range of " + type);
    }

    static long fit(DeltaType integral, long value) {
        if (wrap(integral, value) != value) {
            throw overflow(integral);
        }
        return value;
    }

    /** Keeps only the bits that the type has. */
    static long wrap(DeltaType integral, long value) {
        return integral == BYTE
                ? (byte) value
                : integral == SHORT ? (short) value : integral == LONG ? value : (int) value;
    }

    /** Rounds half away from zero. */
    static BigDecimal fit(Decimal type, BigDecimal value) {
        // Rescaling a number such as 1e999999999 would take minutes.
        long wholeDigits = (long) value.precision() - value.scale();
        if (wholeDigits > Types.MAX_PRECISION) {
            throw overflow(type);
        } else if (wholeDigits < -Types.MAX_PRECISION) {
            return BigDecimal.valueOf(0, type.scale());
        }
        BigDecimal rounded = value.setScale(type.scale(), RoundingMode.HALF_UP);
        if (rounded.precision() > type.precision()) {
            throw overflow(type);
        }
        return rounded;
    }

    /** A CAST. NaN and the infinities have no decimal value, and become null. */
    static @Nullable Object convert(Number value, DeltaType to) {
        if (to == DOUBLE) {
            return value.doubleValue();
        } else if (to == FLOAT) {
            return value.floatValue();
        } else if (to instanceof Decimal decimal) {
            return Double.isFinite(value.doubleValue()) ? fit(decimal, exact(value)) : null;
        }
        return fit(to, truncate(value));
    }

    static BigDecimal exact(Number value) {
        if (value instanceof BigDecimal decimal) {
            return decimal;
        }
        return value instanceof Long integer ? BigDecimal.valueOf(integer) : BigDecimal.valueOf(value.doubleValue());
    }

    static long truncate(Number value) {
        boolean fits = value instanceof BigDecimal decimal
                ? decimal.toBigInteger().bitLength() < Long.SIZE
                : Math.abs(value.doubleValue()) <= 0x1p63;
        if (!fits) {
            throw overflow(LONG);
        }
        return value.longValue();
    }
}
