package io.flinkdelta;

import java.util.Arrays;

/** A request or a row that the connector refuses. The message states the cause and the remedy. */
public final class DeltaException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public DeltaException(String message) {
        super(message);
    }

    /** The detail is kept as suppressed, not as the cause: Flink's SQL client shows only the root cause. */
    public DeltaException(String message, Throwable detail) {
        super(message);
        addSuppressed(detail);
    }

    /** Returns this failure with the table's name in front; lower layers do not know which table they serve. */
    public DeltaException inTable(Object table) {
        DeltaException named = new DeltaException("Delta table '" + table + "': " + getMessage());
        named.setStackTrace(getStackTrace());
        Arrays.stream(getSuppressed()).forEach(named::addSuppressed);
        return named;
    }
}
