package io.flinkdelta.log;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.flinkdelta.IoConsumer;
import io.flinkdelta.Json;
import io.flinkdelta.log.LogFiles.Content;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A change to commit: files to add, perhaps in place of others. It depends on nothing that was read from the table, so
 * after a lost race it is simply worked out again on the newer version.
 *
 * @param parameters recorded in the commit's description
 */
public record Transaction(
        List<WrittenFiles> written,
        @Nullable Overwrite overwrite,
        String appId,
        long appVersion,
        Map<String, String> parameters) {
    private static final String ROW_TRACKING_DOMAIN = "delta.rowTracking";
    private static final String HIGH_WATER_MARK = "rowIdHighWaterMark";

    public List<AddFile> addedFiles() {
        return written.stream().flatMap(group -> group.files().stream()).toList();
    }

    /** Checks this change against a version, and returns the actions of the next. */
    Content after(Snapshot base, DeltaLog log) throws IOException {
        TableState table = base.state();
        WriteRequirements.check(table);
        written.forEach(group -> group.layout().requireFits(table));
        List<AddFile> added = addedFiles();

        long now = System.currentTimeMillis();
        long timestamp = table.isActive(TableFeature.IN_COMMIT_TIMESTAMP) ? Math.max(now, base.timestamp() + 1) : now;
        ObjectNode info = describe(base, timestamp, added);
        if (overwrite != null) {
            overwrite.check(table);
            // The counts come first in the entry, and the files may be too many to hold: so they are read twice.
            long[] removed = new long[2];
            forEachReplaced(base, log, file -> {
                removed[0]++;
                removed[1] += file.size();
            });
            info.withObjectProperty("operationMetrics")
                    .put("numRemovedFiles", Long.toString(removed[0]))
                    .put("numRemovedBytes", Long.toString(removed[1]));
        }
        return out -> {
            out.accept(new CommitInfo(info));
            out.accept(new AppTransaction(appId, appVersion, now));
            forEachReplaced(base, log, file -> out.accept(file.removedAt(now)));
            writeAdds(base, added, out);
        };
    }

    private ObjectNode describe(Snapshot base, long timestamp, List<AddFile> added) {
        ObjectNode info = CommitInfo.describe("WRITE", timestamp, base.state())
                .put("readVersion", base.version())
                .put("isBlindAppend", overwrite == null);
        ObjectNode described = info.putObject("operationParameters")
                .put("mode", overwrite == null ? "Append" : "Overwrite")
                .put("partitionBy", Json.write(base.metadata().partitionColumns()));
        parameters.forEach(described::put);
        info.putObject("operationMetrics")
                .put("numFiles", Integer.toString(added.size()))
                .put(
                        "numOutputRows",
                        Long.toString(
                                added.stream().mapToLong(AddFile::countRows).sum()))
                .put(
                        "numOutputBytes",
                        Long.toString(added.stream().mapToLong(AddFile::size).sum()));
        return info;
    }

    private void forEachReplaced(Snapshot base, DeltaLog log, IoConsumer<AddFile> files) throws IOException {
        if (overwrite != null) {
            Predicate<AddFile> replaced = overwrite.selector(base.state(), addedFiles());
            log.replayFiles(base.version(), action -> {
                if (action instanceof AddFile file && replaced.test(file)) {
                    files.accept(file);
                }
            });
        }
    }

    private static void writeAdds(Snapshot base, List<AddFile> added, IoConsumer<Action> out) throws IOException {
        TableState table = base.state();
        boolean tracksRows = table.protocol().supports(TableFeature.ROW_TRACKING)
                && !table.get(TableProperty.ROW_TRACKING_SUSPENDED);
        long highWaterMark = tracksRows ? highWaterMark(table) : -1;
        for (AddFile file : added) {
            if (tracksRows) {
                out.accept(file.withRowIds(highWaterMark + 1, base.version() + 1));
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
