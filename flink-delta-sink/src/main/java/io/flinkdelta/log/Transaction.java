package io.flinkdelta.log;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.flinkdelta.IoConsumer;
import io.flinkdelta.Json;
import io.flinkdelta.log.LogFiles.Content;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A change to commit: files to add, perhaps in place of others and with a new schema. It depends on no row of the
 * table, so after a lost race it is simply worked out again on the newer version.
 */
public final class Transaction {
    private static final String ROW_TRACKING_DOMAIN = "delta.rowTracking";
    private static final String HIGH_WATER_MARK = "rowIdHighWaterMark";

    private final List<WrittenFiles> written;
    private final List<AddFile> added;
    private final String appId;
    private final long appVersion;
    private final ObjectNode parameters = Json.object();
    private @Nullable Overwrite overwrite;
    private @Nullable SchemaChange schemaChange;
    private boolean predatesDrops;
    private @Nullable ReplacedFiles replaced;

    public Transaction(List<WrittenFiles> written, String appId, long appVersion) {
        this.written = written;
        this.added = written.stream().flatMap(group -> group.files().stream()).toList();
        this.appId = appId;
        this.appVersion = appVersion;
    }

    public Transaction replacing(@Nullable Overwrite files) {
        overwrite = files;
        return this;
    }

    public Transaction evolving(@Nullable SchemaChange change) {
        schemaChange = change;
        return this;
    }

    /** Lets files from before a restart have a mapped column that was dropped since, as all older files do. */
    public Transaction restored(boolean restored) {
        predatesDrops = restored;
        return this;
    }

    /** Records a parameter in the commit's description. */
    public Transaction noting(String name, String value) {
        parameters.put(name, value);
        return this;
    }

    public List<AddFile> addedFiles() {
        return added;
    }

    /** Checks this change against a version, and returns the actions of the next. */
    Content after(Snapshot base, DeltaLog log) throws IOException {
        base.state().requireWritable();
        // Merging into a mapped table again would bring back, empty, a column that was renamed or dropped since.
        TableState table = schemaChange == null || schemaChange.precedesData(base.state())
                ? base.state()
                : schemaChange.applyTo(base.state());
        written.forEach(group -> group.layout().requireFits(table, predatesDrops && table.equals(base.state())));
        Collection<AddFile> removed = removedAt(base, table, log);

        long now = System.currentTimeMillis();
        CommitInfo info = describe(base, table, removed);
        return out -> {
            out.accept(info);
            table.writeChangesSince(base.state(), out);
            out.accept(new AppTransaction(appId, appVersion, now));
            for (AddFile file : removed) {
                out.accept(file.removedAt(now));
            }
            writeAdds(table, base.version() + 1, out);
        };
    }

    private Collection<AddFile> removedAt(Snapshot base, TableState table, DeltaLog log) throws IOException {
        if (overwrite == null) {
            return List.of();
        }
        overwrite.check(table);
        if (replaced == null) {
            // A replay may bring files that are live already, and no commit may both add and remove one.
            Set<String> kept = added.stream().map(AddFile::path).collect(Collectors.toSet());
            replaced = new ReplacedFiles(overwrite
                    .selector(table, added)
                    .and(file -> file.deletionVector() != null || !kept.contains(file.path())));
        }
        return replaced.at(base.version(), log);
    }

    private CommitInfo describe(Snapshot base, TableState table, Collection<AddFile> removed) {
        ObjectNode info = CommitInfo.describe("WRITE", base, table).put("isBlindAppend", overwrite == null);
        info.putObject("operationParameters")
                .put("mode", overwrite == null ? "Append" : "Overwrite")
                .put("partitionBy", Json.write(table.metadata().partitionColumns()))
                .setAll(parameters);
        ObjectNode metrics = info.putObject("operationMetrics")
                .put("numFiles", Integer.toString(added.size()))
                .put(
                        "numOutputRows",
                        Long.toString(
                                added.stream().mapToLong(AddFile::countRows).sum()))
                .put(
                        "numOutputBytes",
                        Long.toString(added.stream().mapToLong(AddFile::size).sum()));
        if (overwrite != null) {
            metrics.put("numRemovedFiles", Integer.toString(removed.size()))
                    .put(
                            "numRemovedBytes",
                            Long.toString(
                                    removed.stream().mapToLong(AddFile::size).sum()));
        }
        return new CommitInfo(info);
    }

    private void writeAdds(TableState table, long version, IoConsumer<Action> out) throws IOException {
        boolean tracksRows = table.protocol().supports(TableFeature.ROW_TRACKING)
                && !table.get(TableProperty.ROW_TRACKING_SUSPENDED);
        long highWaterMark = tracksRows ? highWaterMark(table) : -1;
        for (AddFile file : added) {
            if (tracksRows) {
                out.accept(file.withRowIds(highWaterMark + 1, version));
                highWaterMark += file.countRows();
            } else {
                out.accept(file);
            }
        }
        if (tracksRows && !added.isEmpty()) {
            out.accept(
                    new DomainMetadata(ROW_TRACKING_DOMAIN, Json.write(Map.of(HIGH_WATER_MARK, highWaterMark)), false));
        }
    }

    private static long highWaterMark(TableState table) {
        DomainMetadata domain = table.domains().get(ROW_TRACKING_DOMAIN);
        return domain == null
                ? -1
                : Json.parse(domain.configuration()).required(HIGH_WATER_MARK).asLong();
    }
}
