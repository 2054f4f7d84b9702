package io.flinkdelta.sink;

import io.flinkdelta.log.AddFile;
import io.flinkdelta.log.Overwrite;
import io.flinkdelta.log.SchemaChange;
import io.flinkdelta.log.Transaction;
import io.flinkdelta.log.WrittenFiles;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The files of one checkpoint, to be committed as {@code link} if the table's last commit of {@code appId} is {@code
 * previous}.
 *
 * @param createdAt in epoch milliseconds
 */
record PendingCommit(
        String tableId,
        String appId,
        ChainLink previous,
        ChainLink link,
        long checkpointId,
        long createdAt,
        List<WrittenFiles> written,
        @Nullable Overwrite overwrite,
        @Nullable SchemaChange schemaChange) {

    List<AddFile> files() {
        return written.stream().flatMap(group -> group.files().stream()).toList();
    }

    Transaction toTransaction(String underAppId) {
        return new Transaction(written, underAppId, link.toVersion())
                .replacing(overwrite)
                .evolving(schemaChange)
                .noting("checkpointId", Long.toString(checkpointId));
    }
}
