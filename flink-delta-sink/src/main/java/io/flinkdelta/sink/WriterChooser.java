package io.flinkdelta.sink;

import java.util.Arrays;
import org.apache.flink.api.common.functions.Partitioner;
import org.apache.flink.util.MathUtils;

/**
 * Picks the writer for some rows of one partition. Each partition has a home writer. When adaptive, one with a large
 * share of the recent rows is spread over as many writers from there on as its share calls for, the least loaded first.
 * Every sender goes by its own counts, so nothing is coordinated and nothing is state.
 */
final class WriterChooser implements Partitioner<Long> {
    private static final long serialVersionUID = 1L;
    private static final int COUNTERS = 4096;
    /** All counts are halved after this many rows, so that a partition can cool down. */
    private static final int WINDOW_ROWS = 1 << 16;
    /** A share is measured against at least this many rows; among the first few, any partition would look hot. */
    private static final int LEAST_ROWS = 512;

    private final boolean adaptive;
    private final long[] rowsByPartition = new long[COUNTERS];
    private long[] rowsByWriter = new long[0];
    private long rows;

    WriterChooser(boolean adaptive) {
        this.adaptive = adaptive;
    }

    /** The key for this partitioner. */
    static long load(int partitionHash, int rows) {
        return (long) rows << Integer.SIZE | Integer.toUnsignedLong(partitionHash);
    }

    @Override
    public int partition(Long load, int writers) {
        int hash = MathUtils.murmurHash(load.intValue());
        int home = hash / COUNTERS % writers;
        if (!adaptive) {
            return home;
        }
        if (rowsByWriter.length != writers) {
            rowsByWriter = new long[writers];
        }
        long added = load >>> Integer.SIZE;
        rows += added;
        rowsByPartition[hash % COUNTERS] += added;
        // Enough writers that none gets more than half of a fair load from this partition.
        long spread =
                Math.min(writers, 1 + 2L * writers * rowsByPartition[hash % COUNTERS] / Math.max(rows, LEAST_ROWS));
        int chosen = home;
        for (int step = 1; step < spread; step++) {
            int candidate = (home + step) % writers;
            chosen = rowsByWriter[candidate] < rowsByWriter[chosen] ? candidate : chosen;
        }
        rowsByWriter[chosen] += added;
        if (rows > WINDOW_ROWS) {
            rows /= 2;
            Arrays.setAll(rowsByPartition, i -> rowsByPartition[i] / 2);
            Arrays.setAll(rowsByWriter, i -> rowsByWriter[i] / 2);
        }
        return chosen;
    }
}
