package io.flinkdelta.schema;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Locale;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.junit.jupiter.api.Test;

class TypeTextTest {
    @Test
    void hasAsciiDigitsInAnyLocaleAndKeepsThoseOfNamesAndComments() {
        String text = "ROW<`a``٣$1` DECIMAL(10, 2) 'it''s ٤', `b` ARRAY<VARCHAR(25)>, `c` TIMESTAMP(3)>";
        LogicalType type = LogicalTypeParser.parse(text, getClass().getClassLoader());
        Locale locale = Locale.getDefault();
        Locale.setDefault(Locale.forLanguageTag("ar-EG"));
        try {
            assertThat(TypeText.of(type)).isEqualTo(text);
        } finally {
            Locale.setDefault(locale);
        }
    }
}
