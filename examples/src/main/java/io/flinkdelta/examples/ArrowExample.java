package io.flinkdelta.examples;

import io.flinkdelta.sink.ArrowBatch;
import io.flinkdelta.sink.DeltaSink;
import java.time.Duration;
import java.util.List;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import static java.nio.charset.StandardCharsets.UTF_8;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Writes ten Arrow batches of a thousand rows each to a partitioned table. */
public final class ArrowExample {
    private static final int ROWS = 1000;
    private static final Schema SCHEMA = new Schema(List.of(Field.nullable("id", new ArrowType.Int(64, true)), Field.nullable("parity", new ArrowType.Utf8())));

    private ArrowExample() {}

    public static void main(String[] args) throws Exception {
        if (args.length != 1) {
            System.err.println("Usage: ArrowExample TABLE_PATH");
            System.exit(2);
        }
        StreamExecutionEnvironment env = EmbeddedCluster.environment(Duration.ofSeconds(1));
        env.fromSequence(0, 9).map(ArrowExample::batch).sinkTo(DeltaSink.forArrow(args[0], SCHEMA).withPartitionColumns("parity").build());
        env.execute("Write Arrow to Delta");
    }

    private static ArrowBatch batch(long number) {
        try (BufferAllocator allocator = new RootAllocator();
                VectorSchemaRoot root = VectorSchemaRoot.create(SCHEMA, allocator)) {
            for (int row = 0; row < ROWS; row++) {
                ((BigIntVector) root.getVector("id")).setSafe(row, number * ROWS + row);
                ((VarCharVector) root.getVector("parity")).setSafe(row, (row % 2 == 0 ? "even" : "odd").getBytes(UTF_8));
            }
            root.setRowCount(ROWS);
            // The batch is a copy, so the vectors can be closed or reused at once.
            return ArrowBatch.of(root);
        }
    }
}
