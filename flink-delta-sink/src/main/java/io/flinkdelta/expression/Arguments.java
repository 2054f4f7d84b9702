package io.flinkdelta.expression;

import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.List;

/** The values of a call's arguments for one row, none of them null. */
final class Arguments {
    private final Object[] values;

    Arguments(int count) {
        this.values = new Object[count];
    }

    void set(int position, Object value) {
        values[position] = value;
    }

    int count() {
        return values.length;
    }

    Object get(int position) {
        return values[position];
    }

    long integer(int position) {
        return (Long) values[position];
    }

    /** An INT argument, or {@code absent} if the call left it out. */
    int intOr(int position, int absent) {
        return position < values.length ? (int) integer(position) : absent;
    }

    double real(int position) {
        return ((Number) values[position]).doubleValue();
    }

    BigDecimal decimal(int position) {
        return (BigDecimal) values[position];
    }

    String text(int position) {
        return (String) values[position];
    }

    String textOr(int position, String absent) {
        return position < values.length ? text(position) : absent;
    }

    byte[] bytes(int position) {
        return (byte[]) values[position];
    }

    List<?> list(int position) {
        return (List<?>) values[position];
    }

    LocalDate date(int position) {
        return LocalDate.ofEpochDay(integer(position));
    }
}
