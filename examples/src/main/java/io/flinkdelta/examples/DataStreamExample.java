package io.flinkdelta.examples;

import io.flinkdelta.sink.DeltaSink;
import java.time.Duration;
import java.time.LocalDate;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;

/** Writes a thousand rows to a partitioned table with the DataStream API. */
public final class DataStreamExample {
    private DataStreamExample() {}

    public static void main(String[] args) throws Exception {
        if (args.length != 1) {
            System.err.println("Usage: DataStreamExample TABLE_PATH");
            System.exit(2);
        }
        String path = args[0];
        RowType rowType = (RowType)
                DataTypes.ROW(DataTypes.FIELD("id", DataTypes.BIGINT()), DataTypes.FIELD("dt", DataTypes.DATE()))
                        .getLogicalType();

        // On a real cluster: StreamExecutionEnvironment.getExecutionEnvironment(), with checkpointing enabled.
        StreamExecutionEnvironment env = EmbeddedCluster.environment(Duration.ofSeconds(1));
        DataStream<RowData> stream =
                env.fromSequence(1, 1_000).map(DataStreamExample::row, InternalTypeInfo.of(rowType));

        stream.sinkTo(
                DeltaSink.forRowData(path, rowType).withPartitionColumns("dt").build());
        env.execute("Write to Delta");
    }

    private static RowData row(long id) {
        // RowData holds a DATE as an int of days since 1970.
        return GenericRowData.of(
                id, (int) LocalDate.of(2024, 1, 1).plusDays(id % 3).toEpochDay());
    }
}
