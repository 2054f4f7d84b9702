package io.flinkdelta.table;

import io.flinkdelta.DeltaException;
import io.flinkdelta.storage.TablePath;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.FallbackKey;
import org.apache.flink.table.factories.FactoryUtil;
import org.jspecify.annotations.Nullable;

/**
 * A WITH clause, with the options that only SQL has taken out.
 *
 * @param forSink the rest, which the sink's builder checks
 */
public record SqlOptions(String path, @Nullable Integer parallelism, Map<String, String> forSink) {

    /** The clause of a table whose place a catalog decides. It may name no other place and no other connector. */
    public static SqlOptions at(TablePath location, Map<String, String> clause) {
        Map<String, String> rest = new TreeMap<>(clause);
        String connector = take(FactoryUtil.CONNECTOR, rest).orElse(DeltaTableFactory.IDENTIFIER);
        if (!connector.equals(DeltaTableFactory.IDENTIFIER)) {
            throw new DeltaException("its connector is '" + connector
                    + "', but this catalog holds only Delta tables. Use CREATE TEMPORARY TABLE, or another catalog.");
        }
        if (take(DeltaTableFactory.TABLE_PATH, rest).isPresent()) {
            throw new DeltaException("the option '" + DeltaTableFactory.TABLE_PATH.key()
                    + "' is set, but in this catalog a table's name decides its folder."
                    + " Remove the option, or use CREATE TEMPORARY TABLE.");
        }
        rest.put(DeltaTableFactory.TABLE_PATH.key(), location.toUri());
        return of(rest);
    }

    static SqlOptions of(Map<String, String> clause) {
        Map<String, String> rest = new TreeMap<>(clause);
        take(FactoryUtil.CONNECTOR, rest);
        take(FactoryUtil.PROPERTY_VERSION, rest);
        String path = take(DeltaTableFactory.TABLE_PATH, rest)
                .orElseThrow(() -> new DeltaException("the option '" + DeltaTableFactory.TABLE_PATH.key()
                        + "' is missing. Set it to the table's folder, such as 'file:///data/events'."));
        Integer parallelism = take(FactoryUtil.SINK_PARALLELISM, rest)
                .map(SqlOptions::parallelism)
                .orElse(null);
        return new SqlOptions(path, parallelism, rest);
    }

    /** Removes an option under all its keys, in any case, and returns its value. */
    private static Optional<String> take(ConfigOption<?> option, Map<String, String> options) {
        Set<String> keys = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
        keys.add(option.key());
        for (FallbackKey fallback : option.fallbackKeys()) {
            keys.add(fallback.getKey());
        }
        List<String> typed = options.keySet().stream()
                .filter(key -> keys.contains(key.strip()))
                .toList();
        List<String> values = typed.stream()
                .map(options::remove)
                .map(String::strip)
                .distinct()
                .toList();
        if (values.size() > 1) {
            throw new DeltaException("the options " + typed + " mean the same, but their values differ. Keep one.");
        }
        return values.stream().findFirst();
    }

    private static int parallelism(String text) {
        if (!text.matches("0*[1-9]\\d{0,4}")) {
            throw new DeltaException("the option '" + FactoryUtil.SINK_PARALLELISM.key() + "' is '" + text
                    + "'. Set it to a whole number from 1 up.");
        }
        return Integer.parseInt(text);
    }
}
