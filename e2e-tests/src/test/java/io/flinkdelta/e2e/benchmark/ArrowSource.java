package io.flinkdelta.e2e.benchmark;

import java.util.ArrayList;
import io.flinkdelta.sink.ArrowBatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.Callable;
import io.flinkdelta.e2e.support.Cluster;
import io.flinkdelta.sink.DeltaSink;
import java.io.IOException;
import java.util.List;
import java.nio.file.Path;
import org.apache.flink.table.data.RowData;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.DateDayVector;
import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.Types.MinorType;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.util.FileUtils;

/** The lineitem rows as Arrow vectors, made once. Copying them into {@link ArrowBatch}es is part of the job. */
final class ArrowSource {
    private static final int BATCH_ROWS = 8192;
    /** Static, because a job's functions are serialized. */
    private static final List<VectorSchemaRoot> BATCHES = new ArrayList<>();

    private ArrowSource() {}

    static Callable<?> job(Workload workload, Path folder) throws IOException {
        if (BATCHES.isEmpty()) {
            fill(workload);
        }
        FileUtils.deleteDirectory(folder.toFile());
        StreamExecutionEnvironment env = Cluster.env(1);
        env.fromSequence(0, BATCHES.size() - 1)
                .map(batch -> ArrowBatch.of(BATCHES.get(batch.intValue())))
                .sinkTo(Contender.configure(DeltaSink.forArrow(folder.toString(), BATCHES.get(0).getSchema()), workload).build());
        return env::execute;
    }

    private static void fill(Workload workload) {
        Schema schema = new Schema(workload.type().getFields().stream().map(field -> Field.nullable(field.getName(), switch (field.getType().getTypeRoot()) {
            case BIGINT -> MinorType.BIGINT.getType();
            case INTEGER -> MinorType.INT.getType();
            case DATE -> MinorType.DATEDAY.getType();
            case DECIMAL -> new ArrowType.Decimal(12, 2, 128);
            default -> MinorType.VARCHAR.getType();
        })).toList());
        RootAllocator allocator = new RootAllocator();
        AtomicInteger count = new AtomicInteger();
        workload.forEach(0, 1, row -> {
            int at = count.getAndIncrement() % BATCH_ROWS;
            if (at == 0) {
                BATCHES.add(VectorSchemaRoot.create(schema, allocator));
            }
            VectorSchemaRoot batch = BATCHES.get(BATCHES.size() - 1);
            for (int i = 0; i < row.getArity(); i++) {
                set(batch.getVector(i), at, row, i);
            }
            if (at == BATCH_ROWS - 1 || count.get() == workload.rows()) {
                batch.setRowCount(at + 1);
            }
        });
    }

    private static void set(FieldVector vector, int at, RowData row, int field) {
        if (vector instanceof BigIntVector longs) {
            longs.setSafe(at, row.getLong(field));
        } else if (vector instanceof IntVector ints) {
            ints.setSafe(at, row.getInt(field));
        } else if (vector instanceof DateDayVector dates) {
            dates.setSafe(at, row.getInt(field));
        } else if (vector instanceof DecimalVector decimals) {
            decimals.setSafe(at, row.getLong(field));
        } else {
            ((VarCharVector) vector).setSafe(at, row.getString(field).toBytes());
        }
    }
}
