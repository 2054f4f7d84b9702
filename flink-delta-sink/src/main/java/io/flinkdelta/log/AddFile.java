package io.flinkdelta.log;

import static java.util.Objects.requireNonNull;

import io.flinkdelta.Json;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Puts a file into the table. Partition values and statistics go by physical column name. */
public record AddFile(
        String path,
        Map<String, @Nullable String> partitionValues,
        long size,
        long modificationTime,
        boolean dataChange,
        @Nullable String stats,
        @Nullable Map<String, String> tags,
        @Nullable DeletionVector deletionVector,
        @Nullable Long baseRowId,
        @Nullable Long defaultRowCommitVersion,
        @Nullable String clusteringProvider)
        implements FileAction {

    public AddFile {
        requireNonNull(path, "path");
        partitionValues = Objects.requireNonNullElse(partitionValues, Map.of());
    }

    public static AddFile of(String path, Map<String, @Nullable String> partitionValues, long size, String stats) {
        long now = System.currentTimeMillis();
        return new AddFile(path, partitionValues, size, now, true, stats, null, null, null, null, null);
    }

    /** The rows of a file that this connector wrote, which always has statistics. */
    public long countRows() {
        return Json.parse(requireNonNull(stats)).path("numRecords").longValue();
    }

    AddFile withRowIds(long firstRowId, long commitVersion) {
        return new AddFile(
                path,
                partitionValues,
                size,
                modificationTime,
                dataChange,
                stats,
                tags,
                deletionVector,
                firstRowId,
                commitVersion,
                clusteringProvider);
    }

    /** Statistics are most of an action's size, and a removal needs them only beside a deletion vector. */
    AddFile withoutSpareStatistics() {
        return deletionVector != null
                ? this
                : new AddFile(
                        path,
                        partitionValues,
                        size,
                        modificationTime,
                        dataChange,
                        null,
                        tags,
                        null,
                        baseRowId,
                        defaultRowCommitVersion,
                        clusteringProvider);
    }

    RemoveFile removedAt(long timestamp) {
        return new RemoveFile(
                path,
                timestamp,
                true,
                true,
                partitionValues,
                size,
                stats,
                tags,
                deletionVector,
                baseRowId,
                defaultRowCommitVersion);
    }
}
