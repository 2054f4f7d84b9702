package io.flinkdelta.schema;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;

/** A type as Flink's parser reads it. Flink itself spells a length or a precision in the digits of the JVM's locale. */
@Internal
public final class TypeText {
    /** A field's name, its comment, or one digit of another script. */
    private static final Pattern QUOTED_OR_DIGIT = Pattern.compile("`[^`]*`|'[^']*'|([\\p{Nd}&&[^0-9]])");

    private TypeText() {}

    public static String of(LogicalType type) {
        return QUOTED_OR_DIGIT
                .matcher(type.asSerializableString())
                .replaceAll(found -> found.group(1) == null
                        ? Matcher.quoteReplacement(found.group())
                        : Integer.toString(Character.digit(found.group().codePointAt(0), 10)));
    }
}
