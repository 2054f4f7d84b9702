package io.flinkdelta.expression;

import static io.flinkdelta.schema.DeltaType.Primitive.DATE;
import static io.flinkdelta.schema.DeltaType.Primitive.INTEGER;
import static io.flinkdelta.schema.DeltaType.Primitive.STRING;
import static io.flinkdelta.schema.DeltaType.Primitive.TIMESTAMP;
import static io.flinkdelta.schema.DeltaType.Primitive.TIMESTAMP_NTZ;

import io.flinkdelta.schema.DeltaType;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Locale;

/** Functions of dates and timestamps. */
final class DateFunctions {
    private DateFunctions() {}

    static void addTo(Functions functions) {
        functions.add(
                "year",
                call -> call.takes(DATE)
                        .returns(INTEGER, values -> (long) values.date(0).getYear()));
        functions.add(
                "month",
                call -> call.takes(DATE)
                        .returns(INTEGER, values -> (long) values.date(0).getMonthValue()));
        functions.add(
                "day",
                call -> call.takes(DATE)
                        .returns(INTEGER, values -> (long) values.date(0).getDayOfMonth()));
        functions.add("hour", call -> {
            DeltaType type = call.type(0) == TIMESTAMP_NTZ ? TIMESTAMP_NTZ : TIMESTAMP;
            return call.takes(type).returns(INTEGER, values ->
                    (long) call.zone().dateTime(type, values.integer(0)).getHour());
        });
        functions.add("date_format", call -> {
            DateTimeFormatter format = call.prepared(1, pattern -> DateTimeFormatter.ofPattern(pattern, Locale.US));
            return call.takes(TIMESTAMP, STRING)
                    .returns(STRING, values -> format.format(call.zone().at(TIMESTAMP, values.integer(0))));
        });
        functions.add(
                "current_timestamp now",
                call -> new Term(
                        TIMESTAMP,
                        Term.Dependence.CLOCK,
                        1,
                        (columns, row) -> Zone.micros(ZonedDateTime.now(ZoneOffset.UTC))));
        functions.add("current_date", call -> Casts.cast(call.call("now"), DATE, call.zone()));
    }
}
