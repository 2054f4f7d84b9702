package io.flinkdelta.batch;

import io.flinkdelta.batch.Partition.Extent;
import io.flinkdelta.batch.Partition.MicroPartition;
import io.flinkdelta.column.Bytes;
import io.flinkdelta.column.Column;
import io.flinkdelta.column.StructColumn;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;

/** The one owner of a writer's waiting rows. It counts them, spills them and hands them back; the caller says when. */
public final class PartitionSet implements Closeable {
    // The heap for keeping track, roughly.
    private static final int BYTES_PER_PARTITION = 400;
    private static final int BYTES_PER_EXTENT = 40;
    private static final int SPILL_HEADER_BYTES = Integer.BYTES + Integer.BYTES + Long.BYTES;

    private final BufferAllocator allocator = ArrowMemory.newAllocator();
    private final Map<PartitionKey, Partition> partitions = new LinkedHashMap<>();
    private final Bytes scratch = new Bytes();
    private final SpillFile spillFile;
    private long rows;
    private long memoryBytes;
    private long extents;

    public PartitionSet(Path spillFolder) {
        this.spillFile = new SpillFile(spillFolder);
    }

    /** Told each time that a drain has appended a micro-partition. */
    public interface DrainListener {
        void appended(long heapBytes) throws IOException;
    }

    /** Copies some rows of a batch as a new micro-partition. */
    public Partition add(PartitionKey key, List<Column> columns, Selection selected) {
        long heapBytes = ArrowPacker.pack(columns, selected, scratch);
        ArrowBuf body = allocator.buffer(scratch.size());
        body.setBytes(0, scratch.array(), 0, scratch.size());
        MicroPartition added = new MicroPartition(body, scratch.size(), selected.size(), heapBytes);

        Partition partition = partitions.computeIfAbsent(key, Partition::new);
        partition.inMemory.add(added);
        partition.rows += added.rows();
        partition.heapBytes += heapBytes;
        partition.memoryBytes += added.memoryBytes();
        rows += added.rows();
        memoryBytes += added.memoryBytes();
        return partition;
    }

    /** Removes a partition, and appends its rows to a batch, which the listener may empty as it goes. */
    public void drain(Partition partition, StructColumn batch, DrainListener listener) throws IOException {
        for (Extent extent : partition.spilled) {
            DataInputStream in = spillFile.read(extent.position(), extent.length());
            for (int i = 0; i < extent.count(); i++) {
                int length = in.readInt();
                int count = in.readInt();
                long heapBytes = in.readLong();
                in.readFully(scratchOf(length), 0, length);
                ArrowUnpacker.unpack(scratch.array(), count, batch);
                listener.appended(heapBytes);
            }
        }
        while (!partition.inMemory.isEmpty()) {
            MicroPartition taken = takeOldest(partition);
            ArrowUnpacker.unpack(scratch.array(), taken.rows(), batch);
            listener.appended(taken.heapBytes());
        }
        partitions.remove(partition.key());
        rows -= partition.rows;
        extents -= partition.spilled.size();
        if (extents == 0) {
            spillFile.close();
        }
    }

    /** Moves the largest partitions to disk until at most {@code keptBytes} of rows are in memory. */
    public void spillDownTo(long keptBytes) throws IOException {
        List<Partition> largestFirst = partitions();
        largestFirst.sort(Comparator.comparingLong(Partition::memoryBytes).reversed());
        long position = spillFile.size();
        DataOutputStream out = spillFile.append();
        for (Partition partition : largestFirst) {
            if (memoryBytes <= Math.max(0, keptBytes)) {
                break;
            }
            long start = position;
            int count = partition.inMemory.size();
            for (int i = 0; i < count; i++) {
                MicroPartition taken = takeOldest(partition);
                out.writeInt(taken.length());
                out.writeInt(taken.rows());
                out.writeLong(taken.heapBytes());
                out.write(scratch.array(), 0, taken.length());
                position += SPILL_HEADER_BYTES + taken.length();
            }
            partition.spilled.add(new Extent(start, position - start, count));
            extents++;
        }
        out.flush();
    }

    /** Moves a micro-partition's body from Arrow's memory to the scratch buffer. */
    private MicroPartition takeOldest(Partition partition) {
        MicroPartition oldest = partition.inMemory.remove();
        try (ArrowBuf body = oldest.body()) {
            body.getBytes(0, scratchOf(oldest.length()), 0, oldest.length());
        }
        partition.memoryBytes -= oldest.memoryBytes();
        memoryBytes -= oldest.memoryBytes();
        return oldest;
    }

    private byte[] scratchOf(int length) {
        scratch.truncate(0);
        scratch.extend(length);
        return scratch.array();
    }

    /** A copy of the list of partitions, oldest first. */
    public List<Partition> partitions() {
        return new ArrayList<>(partitions.values());
    }

    public long rows() {
        return rows;
    }

    /** The memory of the waiting rows, which spilling frees. */
    public long memoryBytes() {
        return memoryBytes;
    }

    /** The memory for keeping track of partitions and of what they spilled, which only draining frees. */
    public long indexBytes() {
        return (long) partitions.size() * BYTES_PER_PARTITION + extents * BYTES_PER_EXTENT;
    }

    public long spilledBytes() throws IOException {
        return spillFile.size();
    }

    /** Gives back the scratch buffer if unusually large values left more than {@code limit}; returns its size. */
    public long trimScratch(long limit) {
        if (scratch.array().length > limit) {
            scratch.release();
        }
        return scratch.array().length;
    }

    @Override
    public void close() throws IOException {
        try (spillFile;
                allocator) {
            partitions
                    .values()
                    .forEach(partition ->
                            partition.inMemory.forEach(waiting -> waiting.body().close()));
            partitions.clear();
        }
    }
}
