package io.flinkdelta.expression;

import java.util.Locale;
import java.util.regex.Pattern;

/** Upper and lower case as ICU defines them, which Spark uses, and the JDK does not quite. */
final class LetterCase {
    /** The letters that got their other case in Unicode 14 to 16, so that the result would depend on the JDK. */
    private static final Pattern RECENT = Pattern.compile("[\\u019B\\u0264\\u1C89\\u1C8A\\u2C2F\\u2C5F\\uA7C0\\uA7C1"
            + "\\uA7CB-\\uA7DC\\x{10570}-\\x{105BC}\\x{10D50}-\\x{10D85}]");

    private static final String IGNORABLE = "[\\p{Mn}\\p{Me}\\p{Cf}\\p{Lm}\\p{Sk}'.:\\u00B7\\u0387\\u055F\\u05F4"
            + "\\u2018\\u2019\\u2024\\u2027\\uFE13\\uFE52\\uFE55\\uFF07\\uFF0E\\uFF1A]";
    private static final String CASED = "(?!" + IGNORABLE + ")[\\p{IsLowercase}\\p{IsUppercase}\\p{Lt}]";
    /** The JDK finds the end of a word by other rules than Unicode's. */
    private static final Pattern FINAL_SIGMA =
            Pattern.compile("(" + CASED + IGNORABLE + "*+)Σ(?!" + IGNORABLE + "*+" + CASED + ")");

    private LetterCase() {}

    static String upper(String text) {
        return checked(text).toUpperCase(Locale.ROOT);
    }

    static String lower(String text) {
        String sigmasLowered = text.indexOf('Σ') < 0
                ? text
                : FINAL_SIGMA.matcher(text).replaceAll("$1ς").replace('Σ', 'σ');
        return checked(sigmasLowered).toLowerCase(Locale.ROOT);
    }

    private static String checked(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (text.charAt(i) > 0xFF) {
                if (RECENT.matcher(text).find(i)) {
                    throw new IllegalArgumentException("it has a letter whose case depends on the Unicode version");
                }
                break;
            }
        }
        return text;
    }
}
