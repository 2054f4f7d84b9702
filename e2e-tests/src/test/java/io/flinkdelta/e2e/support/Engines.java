package io.flinkdelta.e2e.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The other engines, together. */
public final class Engines {
    private Engines() {}

    /** Asserts that Kernel, Spark and, if installed, delta-rs all read exactly these rows. */
    public static void assertAllRead(Path table, List<List<Object>> expected) throws Exception {
        assertSameRows("Kernel", Kernel.read(table), expected);
        assertAllFind(table, "true", expected);
    }

    /** Asserts what the engines that skip files find with a filter. */
    public static void assertAllFind(Path table, String where, List<List<Object>> expected) throws Exception {
        assertSameRows("Spark", Spark.sql(table, "SELECT * FROM $table WHERE " + where), expected);
        if (DeltaRs.isInstalled()) {
            assertSameRows("delta-rs", DeltaRs.read(table, where), expected);
        }
    }

    /** Compares in any order, counting repeats, in linear time. */
    public static <T> void assertSameRows(String reader, List<T> actual, List<T> expected) {
        Map<T, Integer> surplus = new LinkedHashMap<>();
        actual.forEach(row -> surplus.merge(row, 1, Integer::sum));
        expected.forEach(row -> surplus.merge(row, -1, Integer::sum));
        surplus.values().removeIf(count -> count == 0);
        List<Map.Entry<T, Integer>> extra = surplus.entrySet().stream()
                .filter(row -> row.getValue() > 0)
                .limit(3)
                .toList();
        List<Map.Entry<T, Integer>> lost = surplus.entrySet().stream()
                .filter(row -> row.getValue() < 0)
                .limit(3)
                .toList();
        assertThat(surplus.size())
                .as("rows that %s reads wrong; extra %s, lost %s", reader, extra, lost)
                .isZero();
    }
}
