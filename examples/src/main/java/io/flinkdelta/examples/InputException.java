package io.flinkdelta.examples;

/** Input that cannot be written as it is. The message says where, why, and what to do. */
final class InputException extends RuntimeException {
    private static final long serialVersionUID = 1L;
    private static final int LONGEST_VALUE_SHOWN = 80;

    InputException(String message) {
        super(message);
    }

    static InputException inColumn(String column, Object value, String problem) {
        String text = value.toString();
        String shown = text.length() > LONGEST_VALUE_SHOWN ? text.substring(0, LONGEST_VALUE_SHOWN) + "..." : text;
        return new InputException("in the column '" + column + "', the value " + shown + " " + problem);
    }
}
