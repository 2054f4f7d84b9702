package io.flinkdelta.column;

import java.util.Arrays;

/** Arrays, or maps as arrays of key-value structs. Entry {@code i} has the elements from {@code offsets[i]} on. */
public final class ListColumn extends Column {
    private final Column elements;
    private int[] offsets = new int[INITIAL_CAPACITY + 1];

    ListColumn(Column elements) {
        this.elements = elements;
    }

    public Column elements() {
        return elements;
    }

    /** The backing array, which any append may replace. */
    public int[] offsets() {
        return offsets;
    }

    /** Makes an entry of what was added to {@link #elements()} since the last one. */
    public void endEntry() {
        int entry = extend(1);
        offsets[entry + 1] = elements.size;
    }

    @Override
    public void clear() {
        super.clear();
        elements.clear();
    }

    @Override
    public void release() {
        super.release();
        elements.release();
    }

    @Override
    public long retainedBytes() {
        return capacity() * (1 + Integer.BYTES) + elements.retainedBytes();
    }

    @Override
    void appendPlaceholder() {
        endEntry();
    }

    @Override
    void setCapacity(int capacity) {
        super.setCapacity(capacity);
        offsets = Arrays.copyOf(offsets, capacity + 1);
    }
}
