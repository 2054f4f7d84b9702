package io.flinkdelta.expression;

import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Spark's order of values of one type. */
final class Ordering {
    private Ordering() {}

    /** Nulls come first, NaN comes last, and text goes by code point. */
    static int compare(@Nullable Object a, @Nullable Object b) {
        if (a == null || b == null) {
            return Boolean.compare(a != null, b != null);
        } else if (a instanceof Long integer) {
            return integer.compareTo((Long) b);
        } else if (a instanceof String text) {
            return compareText(text, (String) b);
        } else if (a instanceof BigDecimal decimal) {
            return decimal.compareTo((BigDecimal) b);
        } else if (a instanceof Number real) {
            // Adding zero turns -0.0 into 0.0.
            return Double.compare(real.doubleValue() + 0.0, ((Number) b).doubleValue() + 0.0);
        } else if (a instanceof Boolean truth) {
            return truth.compareTo((Boolean) b);
        } else if (a instanceof byte[] bytes) {
            return Arrays.compareUnsigned(bytes, (byte[]) b);
        }
        return Arrays.compare(((List<?>) a).toArray(), ((List<?>) b).toArray(), Ordering::compare);
    }

    private static int compareText(String a, String b) {
        for (int i = 0; i < Math.min(a.length(), b.length()); i++) {
            if (a.charAt(i) != b.charAt(i)) {
                return Integer.compare(a.codePointAt(i), b.codePointAt(i));
            }
        }
        return Integer.compare(a.length(), b.length());
    }
}
