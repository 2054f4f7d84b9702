package io.flinkdelta.sink;

import io.flinkdelta.log.AddFile;
import io.flinkdelta.log.DeltaTable;
import io.flinkdelta.log.FileLayout;
import io.flinkdelta.log.SchemaChange;
import io.flinkdelta.log.Snapshot;
import io.flinkdelta.log.WrittenFiles;
import io.flinkdelta.storage.Storage;
import io.flinkdelta.write.TableWriter;
import io.flinkdelta.write.WritePlan;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/** One parallel writer. At each barrier it finishes its files and sends them on, so no row is ever in its state. */
final class DeltaWriter<T> implements CommittingSinkWriter<T, WrittenFiles>, StatefulSinkWriter<T, WriterState> {
    private final InputKind<T> input;
    private final SinkSettings settings;
    private final FileLayout layout;
    private final TableWriter writer;
    /** An operator chained before this one may swallow an exception, and a half-written row would shift all later ones. */
    private @Nullable Throwable failure;

    DeltaWriter(InputKind<T> input, SinkSettings settings, Storage storage, boolean restored, Path spillFolder)
            throws IOException {
        DeltaTable table = new DeltaTable(storage);
        Snapshot snapshot = settings.open(table, restored);
        WritePlan plan = settings.plan(snapshot.state());
        SchemaChange change = settings.schemaChange();
        if (change != null && change.precedesData(snapshot.state())) {
            plan = settings.plan(table.alter("ADD COLUMNS", change::applyTo).state());
        }
        this.input = input;
        this.settings = settings;
        this.layout = plan.layout();
        this.writer = new TableWriter(plan, storage, settings.limits(), spillFolder);
    }

    @Override
    public void write(T element, Context context) throws IOException {
        requireHealthy();
        try {
            input.write(element, writer);

        } catch (IOException | RuntimeException | Error e) {
            failure = settings.named(e);
            requireHealthy();
        }
    }

    private void requireHealthy() throws IOException {
        if (failure != null) {
            ExceptionUtils.rethrowIOException(failure);
        }
    }

    @Override
    public void flush(boolean endOfInput) {
        // Flink always calls prepareCommit next, which does the work.
    }

    @Override
    public Collection<WrittenFiles> prepareCommit() throws IOException {
        requireHealthy();
        List<AddFile> files = settings.reporting(writer::flush);
        return files.isEmpty() ? List.of() : List.of(new WrittenFiles(layout, files));
    }

    @Override
    public List<WriterState> snapshotState(long checkpointId) {
        return List.of(new WriterState(layout.tableId()));
    }

    @Override
    public void close() throws IOException {
        writer.close();
    }
}
