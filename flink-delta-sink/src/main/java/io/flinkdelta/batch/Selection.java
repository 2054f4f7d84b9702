package io.flinkdelta.batch;

/** Some entries of a column: the positions {@code entries[from]} to {@code entries[to - 1]}, ascending. */
public record Selection(
        @SuppressWarnings("ArrayRecordComponent") int[] entries, int from, int to) {

    public int size() {
        return to - from;
    }

    public int get(int index) {
        return entries[from + index];
    }

    /** Whether the entries follow one another, so that they can be copied in bulk. */
    boolean isContiguous() {
        return size() > 0 && entries[to - 1] - entries[from] == size() - 1;
    }
}
