package io.flinkdelta.sink;

import io.flinkdelta.DeltaException;
import io.flinkdelta.log.TableRules;
import io.flinkdelta.schema.DeltaType.Struct;
import java.time.DateTimeException;
import java.time.ZoneId;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.configuration.MemorySize;

/** Options as users type them: keys in any case, and keys and values with spaces around them. */
final class TypedOptions {
    private static final String PROPERTY_PREFIX = "delta.";
    private static final String GENERATED_PREFIX = "generated.";

    private final Map<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    private final Map<String, String> properties = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

    private final Map<String, String> generated = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

    TypedOptions(Map<String, String> typed) {
        List<String> known = DeltaOptions.ALL.stream().map(ConfigOption::key).toList();
        typed.forEach((typedKey, typedValue) -> {
            String key = typedKey.strip();
            String value = typedValue.strip();
            String lower = key.toLowerCase(Locale.ROOT);
            String other;
            if (lower.startsWith(PROPERTY_PREFIX)) {
                other = properties.put(key, value);
            } else if (lower.startsWith(GENERATED_PREFIX)) {
                other = generated.put(key.substring(GENERATED_PREFIX.length()), value);
            } else if (known.contains(lower)) {
                other = options.put(key, value);
            } else {
                throw new DeltaException("the option '" + key + "' is unknown. Use one of " + known
                        + ", or one that starts with '" + PROPERTY_PREFIX + "' or '" + GENERATED_PREFIX + "'.");
            }

            if (other != null && !other.equalsIgnoreCase(value)) {
                throw new DeltaException("the option '" + key + "' is given twice, as '" + other + "' and as '" + value
                        + "'. Keep one.");
            }
        });
    }

    /** The {@code delta.*} options. */
    Map<String, String> properties() {
        return properties;
    }

    /** Puts the declared generation expressions on their columns. */
    Struct withGenerated(Struct schema) {
        for (String name : generated.keySet()) {
            if (schema.find(name).isEmpty()) {
                throw new DeltaException("the option '" + GENERATED_PREFIX + name
                        + "' names no column. Declare the column, or choose among " + schema.names() + ".");
            }
        }

        return new Struct(schema.fields().stream()
                .map(column -> Optional.ofNullable(generated.get(column.name()))
                        .map(sql -> column.withMetadata(TableRules.GENERATION, sql))
                        .orElse(column))
                .toList());
    }

    boolean has(ConfigOption<?> option) {
        return options.containsKey(option.key());
    }

    ZoneId zone(ConfigOption<String> option) {
        String typed = get(option, "a time zone");
        try {
            return ZoneId.of(ZoneId.getAvailableZoneIds().stream()
                    .filter(typed::equalsIgnoreCase)
                    .findFirst()
                    .orElse(typed.toUpperCase(Locale.ROOT)));
        } catch (DateTimeException e) {
            throw new DeltaException(
                    "the option '" + option.key() + "' is '" + typed
                            + "'. Set it to a zone such as 'Europe/Warsaw' or '+02:00'.",
                    e);
        }
    }

    <T> T get(ConfigOption<T> option, String expected) {
        String text = options.get(option.key());
        try {
            return text == null
                    ? option.defaultValue()
                    : Configuration.fromMap(Map.of(option.key(), text)).get(option);
        } catch (IllegalArgumentException e) {
            throw new DeltaException(
                    "the option '" + option.key() + "' is '" + text + "'. Set it to " + expected + ".", e);
        }
    }

    long bytes(ConfigOption<MemorySize> option, String min, String max) {
        String expected = "a size from '" + min + "' to '" + max + "'";
        long bytes = get(option, expected).getBytes();
        if (bytes < MemorySize.parseBytes(min) || bytes > MemorySize.parseBytes(max)) {
            throw new DeltaException("the option '" + option.key() + "' is '" + options.get(option.key())
                    + "'. Set it to " + expected + ".");
        }
        return bytes;
    }

    static <T> String toText(T value) {
        return ConfigurationUtils.convertValue(value, String.class);
    }
}
