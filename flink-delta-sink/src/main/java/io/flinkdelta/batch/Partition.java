package io.flinkdelta.batch;

import java.util.ArrayDeque;
import java.util.Queue;
import org.apache.arrow.memory.ArrowBuf;

/** The waiting rows of one partition: its spilled micro-partitions, then those in memory, in order of arrival. */
public final class Partition {
    /** An Arrow record batch, and the heap that its rows take when unpacked. */
    record MicroPartition(ArrowBuf body, int length, int rows, long heapBytes) {
        /** What Arrow keeps on the heap for each allocation, roughly. */
        static final int OVERHEAD_BYTES = 400;

        long memoryBytes() {
            return (long) length + OVERHEAD_BYTES;
        }
    }

    private final PartitionKey key;
    /** Where its newest run is in the spill file, or -1. Each run points to the one before, so memory does not grow with them. */
    long lastRun = -1;

    final Queue<MicroPartition> inMemory = new ArrayDeque<>(1);
    long rows;
    long heapBytes;
    long memoryBytes;

    Partition(PartitionKey key) {
        this.key = key;
    }

    public PartitionKey key() {
        return key;
    }

    public long rows() {
        return rows;
    }

    /** The size of all its rows, spilled ones too, as heap columns. */
    public long heapBytes() {
        return heapBytes;
    }

    /** The memory that its rows take now. */
    public long memoryBytes() {
        return memoryBytes;
    }
}
