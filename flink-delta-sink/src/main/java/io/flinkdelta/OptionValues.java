package io.flinkdelta;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.configuration.FallbackKey;
import org.apache.flink.configuration.MemorySize;

/**
 * Options as users type them, in a builder, a WITH clause, a hint or {@code CREATE CATALOG}. A key may be in any letter
 * case, and a key or a value may have spaces around it.
 */
@Internal
public final class OptionValues {
    /** The one option that the sink and the source share. */
    public static final ConfigOption<String> PARTITION_TIME_ZONE = ConfigOptions.key("partition.time-zone")
            .stringType()
            .defaultValue("UTC")
            .withDescription(
                    "The time zone of partition timestamps without an offset. In SQL it defaults to the session's.");

    private final Map<String, String> values = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

    /** Refuses a key that is not one of the known options and starts with none of the prefixes. */
    public OptionValues(Map<String, String> typed, List<ConfigOption<?>> known, List<String> prefixes) {
        typed.forEach((typedKey, typedValue) -> {
            String key = typedKey.strip();
            String value = typedValue.strip();
            if (!covers(key, known, prefixes)) {
                throw unknown(key, known.stream().map(ConfigOption::key).toList(), prefixes);
            }
            String other = values.put(key, value);
            if (other != null && !other.equalsIgnoreCase(value)) {
                throw new InvalidRequestException("the option '" + key + "' is given twice, as '" + other + "' and as '"
                        + value + "'. Keep one.");
            }
        });
    }

    /** The form in which keys are compared. */
    public static String normalize(String key) {
        return key.strip().toLowerCase(Locale.ROOT);
    }

    public static boolean covers(String key, List<ConfigOption<?>> known, List<String> prefixes) {
        return known.stream().anyMatch(option -> isKeyOf(option, key))
                || prefixes.stream().anyMatch(normalize(key)::startsWith);
    }

    private static boolean isKeyOf(ConfigOption<?> option, String key) {
        for (FallbackKey fallback : option.fallbackKeys()) {
            if (normalize(fallback.getKey()).equals(normalize(key))) {
                return true;
            }
        }
        return normalize(option.key()).equals(normalize(key));
    }

    /** The refusal of a key. It leaves out the value, which may be a secret. */
    public static InvalidRequestException unknown(String key, List<String> known, List<String> prefixes) {
        return new InvalidRequestException("the option '" + key.strip() + "' is unknown. Use one of " + known
                + (prefixes.isEmpty() ? "." : ", or one that starts with '" + String.join("' or '", prefixes) + "'."));
    }

    /**
     * Removes an option under all its keys, and returns its value. It is for a caller that passes the other options on.
     * A refusal leaves out the values, since a path may hold credentials.
     */
    public static Optional<String> take(ConfigOption<?> option, Map<String, String> options) {
        List<String> keys =
                options.keySet().stream().filter(key -> isKeyOf(option, key)).toList();
        List<String> values =
                keys.stream().map(options::remove).map(String::strip).distinct().toList();
        if (values.size() > 1) {
            throw new InvalidRequestException(
                    "the options " + keys + " mean the same, but their values differ. Keep one.");
        }
        return values.stream().findFirst();
    }

    /** The options whose keys have a prefix, under their whole keys. */
    public Map<String, String> startingWith(String prefix) {
        Map<String, String> found = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        found.putAll(values);
        found.keySet().removeIf(key -> !normalize(key).startsWith(prefix));
        return found;
    }

    public boolean has(ConfigOption<?> option) {
        return values.containsKey(option.key());
    }

    /** Parses the option's text, or else its default. The option must have one of the two. */
    public <T> T get(ConfigOption<?> option, ValueParser<T> parser) {
        String text = values.get(option.key());
        return parser.parseOption(option.key(), text == null ? toText(option.defaultValue()) : text);
    }

    /** Parses the option as its own type. The description of its values completes the sentence "Set it to ...". */
    public <T> T get(ConfigOption<T> option, String description) {
        return get(
                option,
                ValueParser.of(
                        description,
                        text -> Configuration.fromMap(Map.of(option.key(), text))
                                .get(option)));
    }

    /** Spells a typed value as a user would, so that it is parsed like any other. */
    public static <T> String toText(T value) {
        // Flink would spell these two in the digits of the JVM's locale, and could then not parse them.
        if (value instanceof MemorySize size) {
            return size.getBytes() + " bytes";
        } else if (value instanceof Duration time) {
            return time.toMillis() + " ms";
        }
        return ConfigurationUtils.convertValue(value, String.class);
    }
}
