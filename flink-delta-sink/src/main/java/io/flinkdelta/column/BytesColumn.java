package io.flinkdelta.column;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.Arrays;
import java.util.stream.IntStream;

/** Byte strings, end to end. Entry {@code i} runs from {@code offsets[i]} to {@code offsets[i + 1]}. */
public final class BytesColumn extends Column {
    private static final long HIGH_BITS = 0x8080808080808080L;

    private final Bytes data;
    private int[] offsets = new int[INITIAL_CAPACITY + 1];

    public BytesColumn() {
        this(new Bytes());
    }

    private BytesColumn(Bytes data) {
        this.data = data;
    }

    public Bytes data() {
        return data;
    }

    /** The backing array, which any append may replace. */
    public int[] offsets() {
        return offsets;
    }

    public byte[] get(int entry) {
        return Arrays.copyOfRange(data.array(), offsets[entry], offsets[entry + 1]);
    }

    public void append(byte[] value) {
        data.append(value, 0, value.length);
        endEntry();
    }

    /** Appends a wide decimal's unscaled value. */
    public void appendSignExtended(byte[] number, int length) {
        data.appendSignExtended(number, length);
        endEntry();
    }

    /** Makes an entry of what was added to {@link #data()} since the last one. */
    public void endEntry() {
        int entry = extend(1);
        offsets[entry + 1] = data.size();
    }

    /** Whether every entry is well-formed UTF-8. */
    public boolean isValidUtf8() {
        byte[] bytes = data.array();
        long seen = 0;
        int at = 0;
        for (; at + Long.BYTES <= data.size(); at += Long.BYTES) {
            seen |= Bytes.getLong(bytes, at);
        }
        for (; at < data.size(); at++) {
            seen |= bytes[at];
        }
        if ((seen & HIGH_BITS) == 0) {
            return true;
        }
        // If the whole is well formed and no entry starts within a character, so is each entry.
        boolean splitsCharacter = IntStream.range(0, size)
                .anyMatch(entry -> offsets[entry] < data.size() && (bytes[offsets[entry]] & 0xC0) == 0x80);
        return !splitsCharacter
                && UTF_8.newDecoder()
                        .decode(ByteBuffer.wrap(bytes, 0, data.size()), CharBuffer.allocate(data.size()), true)
                        .isUnderflow();
    }

    /** Returns a view of the values that are not null; this very column if that is all of them. */
    public BytesColumn withoutNulls() {
        if (nullCount() == 0) {
            return this;
        }
        BytesColumn dense = new BytesColumn(data);
        int next = dense.extend(size - nullCount() + 1);
        for (int i = 0; i < size; i++) {
            dense.offsets[next + 1] = offsets[i + 1];
            next += isNull(i) ? 0 : 1;
        }
        dense.size = next;
        return dense;
    }

    @Override
    public void clear() {
        super.clear();
        data.truncate(0);
    }

    @Override
    public void release() {
        super.release();
        data.release();
    }

    @Override
    public long retainedBytes() {
        return capacity() * (1 + Integer.BYTES) + data.array().length;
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
