package io.flinkdelta.sink;

import io.flinkdelta.DeltaException;
import io.flinkdelta.batch.ArrowTypes;
import io.flinkdelta.log.WrittenFiles;
import io.flinkdelta.schema.FlinkTypes;
import io.flinkdelta.write.Routing;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.util.Collection;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessageTypeInfo;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreCommitTopology;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreWriteTopology;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;
import org.apache.flink.streaming.runtime.operators.sink.InitContextBase;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Writes rows to a Delta table, exactly once. All writers' files of a checkpoint become one Delta commit when that
 * checkpoint completes; bounded input without checkpoints becomes one commit when it ends.
 *
 * <p>The guarantee holds across failover, rescaling and savepoints. Where it cannot, as when a job is restored from a
 * savepoint that the table has moved past, the job fails and says what to do. Start with {@link #forRowData}.
 */
@PublicEvolving
public final class DeltaSink<T>
        implements Sink<T>,
                SupportsPreWriteTopology<T>,
                SupportsWriterState<T, WriterState>,
                SupportsCommitter<PendingCommit>,
                SupportsPreCommitTopology<WrittenFiles, PendingCommit> {
    private static final long serialVersionUID = 1L;

    private final InputKind<T> input;
    private final SinkSettings settings;
    private final @Nullable Routing routing;

    /** Rows are shuffled by partition unless {@code routing} is null. */
    DeltaSink(InputKind<T> input, SinkSettings settings, @Nullable Routing routing) {
        this.input = input;
        this.settings = settings;
        this.routing = routing;
    }

    /**
     * Starts a sink for rows of the given type.
     *
     * @param path the table's folder, as a URI or a plain path
     */
    public static DeltaSinkBuilder<RowData> forRowData(String path, RowType rowType) {
        return new DeltaSinkBuilder<>(path, () -> rowType, type -> new RowInput());
    }

    /** Starts a sink for rows of the given type. */
    public static DeltaSinkBuilder<RowData> forRowData(Path path, RowType rowType) {
        URI uri = path.toUri();
        return forRowData(uri.getScheme() == null ? uri.getPath() : uri.toString(), rowType);
    }

    /**
     * Starts a sink for Arrow batches.
     *
     * @param schema the batches' columns; a dictionary-encoded one is declared with the type of its values
     */
    public static DeltaSinkBuilder<ArrowBatch> forArrow(String path, Schema schema) {
        return new DeltaSinkBuilder<>(
                path,
                () -> ArrowTypes.toFlink(schema.getFields(), DeltaSink::declaredValues),
                type -> new ArrowInput(ArrowBatch.describe(FlinkTypes.toDelta(type))));
    }

    private static Field declaredValues(Field encoded) {
        if (encoded.getType().equals(encoded.getDictionary().getIndexType())) {
            throw new DeltaException(
                    "the Arrow column '" + encoded.getName()
                            + "' is declared with the type of its dictionary's indices. Declare it with the type of its values.");
        }
        return encoded;
    }

    @Internal
    @Override
    public DataStream<T> addPreWriteTopology(DataStream<T> stream) {
        return routing == null
                ? stream
                : input.distribute(stream, routing, settings.distribution() == DeltaOptions.Distribution.ADAPTIVE);
    }

    @Internal
    @Override
    public SinkWriter<T> createWriter(WriterInitContext context) throws IOException {
        return restoreWriter(context, List.of());
    }

    @Internal
    @Override
    public StatefulSinkWriter<T, WriterState> restoreWriter(WriterInitContext context, Collection<WriterState> state)
            throws IOException {
        // Only Flink's own context class leads to the TaskManager's temporary folders.
        String[] folders = ((StreamingRuntimeContext) ((InitContextBase) context).getRuntimeContext())
                .getTaskManagerRuntimeInfo()
                .getTmpDirectories();
        File spillFolder = new File(folders[context.getTaskInfo().getIndexOfThisSubtask() % folders.length]);
        return settings.reporting(() ->
                new DeltaWriter<>(input, settings, settings.path().open(), !state.isEmpty(), spillFolder.toPath()));
    }

    @Internal
    @Override
    public SimpleVersionedSerializer<WriterState> getWriterStateSerializer() {
        return new StateSerializer<>(WriterState.class);
    }

    @Internal
    @Override
    public DataStream<CommittableMessage<PendingCommit>> addPreCommitTopology(
            DataStream<CommittableMessage<WrittenFiles>> written) {
        try {
            JobRequirements.check(written, settings);
        } catch (DeltaException e) {
            throw e.inTable(settings.path());
        }
        boolean checkpoints =
                written.getExecutionEnvironment().getCheckpointConfig().isCheckpointingEnabled();
        SingleOutputStreamOperator<CommittableMessage<PendingCommit>> commits = written.global()
                .transform(
                        "Aggregator",
                        CommittableMessageTypeInfo.of(this::getCommittableSerializer),
                        new CommitAggregator(settings, checkpoints))
                .forceNonParallel();
        // Flink prefixes this uid with the sink's, and refuses it if the sink has none. The writer has the sink's.
        Transformation<?> writer = written.getTransformation().getInputs().get(0);
        if (writer.getUid() != null) {
            commits.uid("aggregator");
        }
        return commits.global();
    }

    @Internal
    @Override
    public Committer<PendingCommit> createCommitter(CommitterInitContext context) {
        return new DeltaCommitter(settings, settings.path().open(), context.getRestoredCheckpointId());
    }

    @Internal
    @Override
    public SimpleVersionedSerializer<WrittenFiles> getWriteResultSerializer() {
        return new StateSerializer<>(WrittenFiles.class);
    }

    @Internal
    @Override
    public SimpleVersionedSerializer<PendingCommit> getCommittableSerializer() {
        return new StateSerializer<>(PendingCommit.class);
    }
}
