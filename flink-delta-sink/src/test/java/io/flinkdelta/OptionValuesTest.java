package io.flinkdelta;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.time.ZoneId;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.util.TimeUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class OptionValuesTest {
    private static final ConfigOption<MemorySize> SIZE =
            ConfigOptions.key("splitSize").memoryType().defaultValue(MemorySize.ofMebiBytes(2));
    private static final ConfigOption<String> PATH =
            ConfigOptions.key("table-path").stringType().noDefaultValue().withFallbackKeys("path");
    private static final ValueParser<Long> BYTES = ValueParser.size("1 kb", "1 gb");

    private static OptionValues values(Map<String, String> typed) {
        return new OptionValues(new TreeMap<>(typed), List.of(SIZE), List.of("delta."));
    }

    @Test
    void letterCaseAndSpacesDoNotMatter() {
        OptionValues values = values(Map.of(" SPLITSIZE ", " 3 KB ", "splitsize", "3 kb", " Delta.a B", " Text "));

        assertThat(values.has(SIZE)).isTrue();
        assertThat(values.get(SIZE, BYTES)).isEqualTo(3072);
        assertThat(values.startingWith("delta.")).containsExactly(Map.entry("Delta.a B", "Text"));
    }

    @Test
    void anAbsentOptionHasItsDefault() {
        assertThat(values(Map.of()).has(SIZE)).isFalse();
        assertThat(values(Map.of()).get(SIZE, BYTES)).isEqualTo(2 << 20);
    }

    @ParameterizedTest
    @ValueSource(longs = {1024, 1025, 3 << 20, 1 << 30})
    void aTypedValueIsParsedAsItsText(long bytes) {
        String text = OptionValues.toText(new MemorySize(bytes));

        assertThat(values(Map.of(SIZE.key(), text)).get(SIZE, BYTES)).isEqualTo(bytes);
    }

    @Test
    void aTypedValueIsParsedInALocaleWithOtherDigits() {
        Locale locale = Locale.getDefault();
        Locale.setDefault(Locale.forLanguageTag("ar-EG"));
        try {
            assertThat(MemorySize.parse(OptionValues.toText(MemorySize.ofMebiBytes(3))))
                    .isEqualTo(MemorySize.ofMebiBytes(3));
            assertThat(TimeUtils.parseDuration(OptionValues.toText(Duration.ofSeconds(30))))
                    .hasSeconds(30);
        } finally {
            Locale.setDefault(locale);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "lots", "1023", "-1 kb", "1.5 mb", "1025 mb", "99999999999999999999", "9999999999 tb"})
    void aBadValueIsRepeatedWithTheRemedy(String text) {
        assertThatThrownBy(() -> values(Map.of("SplitSize", text)).get(SIZE, BYTES))
                .isInstanceOf(InvalidRequestException.class)
                .hasMessage("the option 'splitSize' is '" + text + "'. Set it to a size from '1 kb' to '1 gb'.");
    }

    @Test
    void anUnknownOrRepeatedKeyIsRefused() {
        assertThatThrownBy(() -> values(Map.of(" split-size", "hush")))
                .hasMessage("the option 'split-size' is unknown. Use one of [splitSize], or one that starts with"
                        + " 'delta.'.");
        assertThatThrownBy(() -> values(Map.of("SPLITSIZE", "1 kb", "splitSize", "2 kb")))
                .hasMessage("the option 'splitSize' is given twice, as '1 kb' and as '2 kb'. Keep one.");
    }

    @Test
    void anOptionIsTakenUnderAllItsKeys() {
        Map<String, String> options = new TreeMap<>(Map.of("Table-Path", "/t ", " PATH", "/t", "other", "x"));

        assertThat(OptionValues.take(PATH, options)).contains("/t");
        assertThat(options).containsOnlyKeys("other");
        assertThat(OptionValues.take(PATH, options)).isEmpty();
        assertThatThrownBy(() -> OptionValues.take(PATH, new TreeMap<>(Map.of("path", "/t", "table-path", "/T"))))
                .hasMessage("the options [path, table-path] mean the same, but their values differ. Keep one.");
    }

    @ParameterizedTest
    @CsvSource({"' europe/WARSAW ', Europe/Warsaw", "utc, UTC", "+02:00, +02:00", "gmt+2, GMT+02:00", "z, Z"})
    void aZoneMayBeInAnyLetterCase(String text, ZoneId zone) {
        assertThat(ValueParser.ZONE.parseOption("zone", text)).isEqualTo(zone);
    }

    @Test
    void aChoiceIsReturnedInItsOwnSpelling() {
        assertThat(ValueParser.choice("Serializable", "v2").parseOption("k", " SERIALIZABLE"))
                .isEqualTo("Serializable");
        assertThat(ValueParser.BOOLEAN.parseOption("k", "True ")).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"0", "4", "1.0", "two", "", "4294967297"})
    void aNumberMustBeWholeAndInRange(String text) {
        assertThatThrownBy(() -> ValueParser.wholeNumber(1, 3).parse("the limit", text))
                .hasMessage("the limit is '" + text + "'. Set it to a whole number from 1 to 3.");
    }
}
