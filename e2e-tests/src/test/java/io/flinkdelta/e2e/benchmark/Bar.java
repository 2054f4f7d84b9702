package io.flinkdelta.e2e.benchmark;

import java.math.BigDecimal;
import java.util.Locale;
/** Prints a figure beside the bar that it has to meet. */
public final class Bar {
    public static final String MISSED = "MISSED";

    private Bar() {}

    static void atLeast(String what, double value, double bar) {
        print(what, value, "at least", bar, value >= bar);
    }

    static void atMost(String what, double value, double bar) {
        print(what, value, "at most", bar, value <= bar);
    }

    private static void print(String what, double value, String relation, double bar, boolean met) {
        System.out.printf(Locale.ROOT, "- %s: %.2f (bar: %s %s) %s%n", what, value, relation, BigDecimal.valueOf(bar).stripTrailingZeros().toPlainString(), met ? "met" : MISSED);
    }
}
