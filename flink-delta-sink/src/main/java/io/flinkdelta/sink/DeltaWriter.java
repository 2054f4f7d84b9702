package io.flinkdelta.sink;

import io.flinkdelta.DeltaException;
import io.flinkdelta.log.AddFile;
import io.flinkdelta.log.DeltaTable;
import io.flinkdelta.log.FileLayout;
import io.flinkdelta.log.WrittenFiles;
import io.flinkdelta.storage.Storage;
import io.flinkdelta.write.TableWriter;
import io.flinkdelta.write.WritePlan;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;

/** One parallel writer. It has no state: at each barrier it finishes its files and sends them on. */
final class DeltaWriter implements CommittingSinkWriter<RowData, WrittenFiles> {
    private final SinkSettings settings;
    private final FileLayout layout;
    private final TableWriter writer;

    DeltaWriter(SinkSettings settings, Storage storage, boolean restored, Path spillFolder) throws IOException {
        WritePlan plan =
                settings.plan(settings.open(new DeltaTable(storage), restored).state());
        this.settings = settings;
        this.layout = plan.layout();
        this.writer = new TableWriter(plan, storage, settings.limits(), spillFolder);
    }

    @Override
    public void write(RowData row, Context context) throws IOException {
        try {
            if (row.getRowKind() != RowKind.INSERT) {
                throw new DeltaException("a row is of the kind " + row.getRowKind()
                        + ", and this sink only appends. Send it inserts only.");
            }
            writer.write(row);
        } catch (DeltaException e) {
            throw e.inTable(settings.path());
        } catch (IOException e) {
            throw settings.named(e);
        }
    }

    @Override
    public void flush(boolean endOfInput) {
        // Flink always calls prepareCommit next, which does the work.
    }

    @Override
    public Collection<WrittenFiles> prepareCommit() throws IOException {
        List<AddFile> files = settings.reporting(writer::flush);
        return files.isEmpty() ? List.of() : List.of(new WrittenFiles(layout, files));
    }

    @Override
    public void close() throws IOException {
        writer.close();
    }
}
