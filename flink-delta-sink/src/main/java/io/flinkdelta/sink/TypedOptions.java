package io.flinkdelta.sink;

import io.flinkdelta.DeltaException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.configuration.MemorySize;

/** Options as users type them: keys in any case, and keys and values with spaces around them. */
final class TypedOptions {
    private static final String PROPERTY_PREFIX = "delta.";

    private final Map<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    private final Map<String, String> properties = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

    TypedOptions(Map<String, String> typed) {
        List<String> known = DeltaOptions.ALL.stream().map(ConfigOption::key).toList();
        typed.forEach((typedKey, typedValue) -> {
            String key = typedKey.strip();
            String value = typedValue.strip();
            boolean isProperty = key.toLowerCase(Locale.ROOT).startsWith(PROPERTY_PREFIX);
            if (!isProperty && known.stream().noneMatch(key::equalsIgnoreCase)) {
                throw new DeltaException("the option '" + key + "' is unknown. Use one of " + known
                        + ", or a table property that starts with '" + PROPERTY_PREFIX + "'.");
            }
            String other = (isProperty ? properties : options).put(key, value);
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
