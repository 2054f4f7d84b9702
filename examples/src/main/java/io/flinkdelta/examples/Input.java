package io.flinkdelta.examples;

import java.io.IOException;
import java.io.Serializable;
import java.util.Iterator;
import java.util.stream.Stream;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.connector.datagen.source.GeneratorFunction;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;

/** A known number of rows, to be read once and in order: by one subtask, in a job that does not restart. */
record Input(RowType type, long count, Rows rows) {
    private static final int FEWEST_CHECKPOINTS = 4;

    /** Opens the rows where the job runs. */
    interface Rows extends Serializable {
        Stream<RowData> open() throws IOException;
    }

    /** The source waits for a checkpoint after each share of the rows, so that even a few make several commits. */
    DataGeneratorSource<RowData> toSource() {
        int share = (int) Math.min(Integer.MAX_VALUE, (count - 1) / FEWEST_CHECKPOINTS + 1);
        return new DataGeneratorSource<>(
                new NextRow(rows), count, RateLimiterStrategy.perCheckpoint(share), InternalTypeInfo.of(type));
    }

    @SuppressWarnings("NullAway.Init") // Flink ships the function, and then calls open.
    private static final class NextRow implements GeneratorFunction<Long, RowData> {
        private static final long serialVersionUID = 1L;

        private final Rows rows;
        private transient Stream<RowData> stream;
        private transient Iterator<RowData> iterator;

        NextRow(Rows rows) {
            this.rows = rows;
        }

        @Override
        public void open(SourceReaderContext context) throws IOException {
            stream = rows.open();
            iterator = stream.iterator();
        }

        @Override
        public RowData map(Long index) {
            if (!iterator.hasNext()) {
                throw new InputException("the input shrank while it was read. Run again on a copy of it.");
            }
            return iterator.next();
        }

        @Override
        public void close() {
            if (stream != null) {
                stream.close();
            }
        }
    }
}
