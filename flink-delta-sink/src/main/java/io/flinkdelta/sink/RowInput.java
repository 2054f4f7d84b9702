package io.flinkdelta.sink;

import io.flinkdelta.DeltaException;
import io.flinkdelta.write.PartitionHasher;
import io.flinkdelta.write.Routing;
import io.flinkdelta.write.TableWriter;
import java.io.IOException;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/** Flink's rows. */
record RowInput() implements InputKind<RowData> {

    @Override
    public void write(RowData row, TableWriter writer) throws IOException {
        if (row.getRowKind() != RowKind.INSERT) {
            throw new DeltaException(
                    "a row is of the kind " + row.getRowKind() + ", and this sink only appends. Send it inserts only.");
        }
        writer.write(row);
    }

    @Override
    public DataStream<RowData> distribute(DataStream<RowData> input, Routing routing, boolean adaptive) {
        return WriterChooser.shuffle(input, new Load(routing), adaptive);
    }

    private static final class Load implements WriterChooser.Load<RowData> {

        private static final long serialVersionUID = 1L;

        private final Routing routing;
        private transient @Nullable PartitionHasher hasher;

        Load(Routing routing) {
            this.routing = routing;
        }

        @Override
        public long rows(RowData row) {
            return 1;
        }

        @Override
        public int partitionHash(RowData row) {
            if (hasher == null) {
                hasher = new PartitionHasher(routing);
            }
            return hasher.hash(row);
        }
    }
}
