package io.flinkdelta.sink;

import io.flinkdelta.DeltaException;
import io.flinkdelta.log.DeltaTable;
import io.flinkdelta.log.Overwrite;
import io.flinkdelta.log.Snapshot;
import io.flinkdelta.log.TableDefinition;
import io.flinkdelta.log.TableState;
import io.flinkdelta.storage.TablePath;
import io.flinkdelta.write.WritePlan;
import io.flinkdelta.write.WriterLimits;
import java.io.IOException;
import java.io.Serializable;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.function.SupplierWithException;
import org.jspecify.annotations.Nullable;

/** Everything that the builder collected, checked and ready to be shipped to the operators. */
record SinkSettings(
        TablePath path,
        RowType rowType,
        TableDefinition definition,
        WriterLimits limits,
        @Nullable Overwrite overwrite,
        boolean allowReplay)
        implements Serializable {

    /** Plans the files for the table as it is now, and refuses one that these rows cannot go into. */
    WritePlan plan(TableState table) {
        return new WritePlan(rowType, definition.withFileProperties(table));
    }

    /** Opens the table for an operator that starts. One that restores state must find the table that it wrote to. */
    Snapshot open(DeltaTable table, boolean restored) throws IOException {
        if (!restored) {
            return table.openOrCreate(definition);
        }
        return table.current()
                .orElseThrow(() -> new DeltaException("the job restores state for it, but its log is gone."
                        + " Restore the folder, or start the job without state to create a new table."));
    }

    /** Runs one of an operator's steps, so that a refusal names the table, and ends the job if no restart can help. */
    <T> T reporting(SupplierWithException<T, IOException> step) throws IOException {
        try {
            return step.get();
        } catch (DeltaException e) {
            throw e.inTable(path);
        } catch (BrokenChainException e) {
            throw new SuppressRestartsException(e.reason().inTable(path));
        } catch (IOException e) {
            throw named(e);
        }
    }

    IOException named(IOException failure) {
        return new IOException("Delta table '" + path + "': " + failure, failure);
    }
}
