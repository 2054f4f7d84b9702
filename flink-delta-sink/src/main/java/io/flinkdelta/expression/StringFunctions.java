package io.flinkdelta.expression;

import static io.flinkdelta.schema.DeltaType.Primitive.STRING;

import java.util.Locale;

/** Functions of text. */
final class StringFunctions {
    private StringFunctions() {}

    static void addTo(Functions functions) {
        functions.add(
                "upper ucase",
                call -> call.takes(STRING)
                        .returns(STRING, values -> values.text(0).toUpperCase(Locale.ROOT)));
        functions.add(
                "lower lcase",
                call -> call.takes(STRING)
                        .returns(STRING, values -> values.text(0).toLowerCase(Locale.ROOT)));
    }
}
