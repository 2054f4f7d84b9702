package io.flinkdelta.e2e.support;

import java.util.Locale;
import java.util.TimeZone;
import org.junit.jupiter.api.function.Executable;

/** The JVM's zone and locale, which must change nothing. */
public final class JvmDefaults {
    private JvmDefaults() {}

    /** Runs an action in a zone, under a locale whose case rules and digits differ from English. */
    public static void in(String zoneId, Executable action) throws Throwable {
        TimeZone zone = TimeZone.getDefault();
        Locale locale = Locale.getDefault();
        TimeZone.setDefault(TimeZone.getTimeZone(zoneId));
        Locale.setDefault(Locale.forLanguageTag("tr-TR-u-nu-arab"));
        try {
            action.execute();
        } finally {
            TimeZone.setDefault(zone);
            Locale.setDefault(locale);
        }
    }
}
