package io.flinkdelta.expression;

import static io.flinkdelta.schema.DeltaType.Primitive.DATE;
import static io.flinkdelta.schema.DeltaType.Primitive.INTEGER;
import static io.flinkdelta.schema.DeltaType.Primitive.LONG;
import static io.flinkdelta.schema.DeltaType.Primitive.STRING;
import static io.flinkdelta.schema.DeltaType.Primitive.TIMESTAMP;

import io.flinkdelta.schema.DeltaType;
import io.flinkdelta.schema.DeltaType.Decimal;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.IsoFields;
import java.util.List;
import java.util.Locale;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.function.ToIntFunction;
import java.util.function.ToLongFunction;

/** The parts of dates and timestamps, their text, and the clock. */
final class DateFunctions {
    private static final Term DEFAULT_PATTERN = Term.literal(STRING, "yyyy-MM-dd HH:mm:ss");

    private DateFunctions() {}

    static void addTo(Functions functions) {
        functions.add("year", ofDate(LocalDate::getYear));
        functions.add("quarter", ofDate(date -> date.get(IsoFields.QUARTER_OF_YEAR)));
        functions.add("month", ofDate(LocalDate::getMonthValue));
        functions.add("weekofyear", ofDate(date -> date.get(IsoFields.WEEK_OF_WEEK_BASED_YEAR)));
        functions.add("day dayofmonth", ofDate(LocalDate::getDayOfMonth));
        functions.add("dayofyear", ofDate(LocalDate::getDayOfYear));
        functions.add("dayofweek", ofDate(date -> date.getDayOfWeek().getValue() % 7 + 1));
        functions.add("weekday", ofDate(date -> date.getDayOfWeek().getValue() - 1));
        functions.add("hour", ofTime(INTEGER, time -> time / Zone.HOUR));
        functions.add("minute", ofTime(INTEGER, time -> time % Zone.HOUR / Zone.MINUTE));
        functions.add("second", ofTime(INTEGER, time -> time % Zone.MINUTE / Zone.SECOND));
        functions.add("date_part", DateFunctions::part);
        functions.add(
                "make_date",
                call -> call.takes(INTEGER, INTEGER, INTEGER)
                        .returns(
                                DATE,
                                values -> Zone.days(
                                        LocalDate.of(values.intOr(0, 0), values.intOr(1, 0), values.intOr(2, 0)))));

        functions.add("date_format", call -> format(call.takes(TIMESTAMP, STRING), 1));
        functions.add("from_unixtime", call -> format(withPattern(call).takes(LONG, STRING), Zone.SECOND));
        functions.add(
                "to_timestamp",
                call -> call.count() == 1 ? Casts.cast(datetime(call), TIMESTAMP, call.zone()) : parse(call));
        functions.add(
                "to_date", call -> Casts.cast(call.count() == 1 ? datetime(call) : parse(call), DATE, call.zone()));
        functions.add(
                "unix_timestamp to_unix_timestamp",
                call -> (call.type(0) == STRING
                                ? parse(withPattern(call))
                                : call.takes(Types.timestampFor(call.type(0))).argument(0))
                        .map(LONG, micros -> (Long) micros / Zone.SECOND));
        functions.add("timestamp_seconds", sinceEpoch(Zone.SECOND));
        functions.add("timestamp_millis", sinceEpoch(Zone.SECOND / 1000));
        functions.add("timestamp_micros", sinceEpoch(1));
        functions.add("from_utc_timestamp", call -> shift(call, (zone, micros) -> zone.toWallClock(TIMESTAMP, micros)));
        functions.add("to_utc_timestamp", call -> shift(call, (zone, micros) -> zone.fromWallClock(TIMESTAMP, micros)));

        functions.add("current_timestamp now", call -> {
            call.arity(0, 0);
            return new Term(
                    TIMESTAMP,
                    Term.Dependence.CLOCK,
                    1,
                    (columns, row) -> Zone.micros(ZonedDateTime.now(ZoneOffset.UTC)));
        });
        functions.add("current_date", call -> Casts.cast(call.arity(0, 0).call("now"), DATE, call.zone()));
    }

    private static Function<Call, Term> ofDate(ToIntFunction<LocalDate> part) {
        return call -> call.takes(DATE).returns(INTEGER, values -> (long) part.applyAsInt(values.date(0)));
    }

    /** A function of the microseconds since midnight on the wall clock. */
    private static Function<Call, Term> ofTime(DeltaType result, LongFunction<Object> part) {
        return call -> {
            DeltaType type = Types.timestampFor(call.type(0));
            return call.takes(type)
                    .returns(
                            result,
                            values -> part.apply(
                                    Math.floorMod(call.zone().toWallClock(type, values.integer(0)), Zone.DAY)));
        };
    }

    private static Function<Call, Term> sinceEpoch(long unit) {
        return call -> call.require(Types.isIntegral(call.type(0)))
                .takes(LONG)
                .returns(TIMESTAMP, values -> Math.multiplyExact(values.integer(0), unit));
    }

    private static Term part(Call call) {
        Function<Call, Term> part = call.arity(2, 2).prepared(0, field -> switch (field.toLowerCase(Locale.ROOT)) {
            case "year", "years", "y", "yr", "yrs" -> Functions.require("year");
            case "yearofweek" -> ofDate(date -> date.get(IsoFields.WEEK_BASED_YEAR));
            case "quarter", "qtr" -> Functions.require("quarter");
            case "month", "months", "mon", "mons" -> Functions.require("month");
            case "week", "weeks", "w" -> Functions.require("weekofyear");
            case "day", "days", "d" -> Functions.require("day");
            case "dayofweek", "dow" -> Functions.require("dayofweek");
            case "dayofweek_iso", "dow_iso" ->
                ofDate(date -> date.getDayOfWeek().getValue());
            case "doy" -> Functions.require("dayofyear");
            case "hour", "hours", "h", "hr", "hrs" -> Functions.require("hour");
            case "minute", "minutes", "m", "min", "mins" -> Functions.require("minute");
            case "second", "seconds", "s", "sec", "secs" ->
                ofTime(new Decimal(8, 6), time -> BigDecimal.valueOf(time % Zone.MINUTE, 6));
            default -> throw new IllegalArgumentException("there is no such field");
        });
        return part.apply(call.with(List.of(call.argument(1))));
    }

    private static Term datetime(Call call) {
        return call.require(call.type(0) == STRING || Types.isDatetime(call.type(0)))
                .argument(0);
    }

    private static Call withPattern(Call call) {
        return call.count() == 1 ? call.with(List.of(call.argument(0), DEFAULT_PATTERN)) : call;
    }

    private static Term format(Call call, long unit) {
        LongFunction<String> formatter = call.prepared(1, pattern -> TimePatterns.formatter(pattern, call.zone()));
        return call.returns(STRING, values -> formatter.apply(Math.multiplyExact(values.integer(0), unit)));
    }

    private static Term parse(Call written) {
        Call call = written.require(written.type(0) == STRING).takes(STRING, STRING);
        ToLongFunction<String> parser = call.prepared(1, pattern -> TimePatterns.parser(pattern, call.zone()));
        return call.returns(TIMESTAMP, values -> parser.applyAsLong(values.text(0)));
    }

    private static Term shift(Call written, BiFunction<Zone, Long, Long> shift) {
        Call call = written.takes(TIMESTAMP, STRING);
        Zone zone = call.prepared(1, Zone::named);
        return call.returns(TIMESTAMP, values -> shift.apply(zone, values.integer(0)));
    }
}
