package io.flinkdelta.log;

import io.flinkdelta.storage.Storage;
import io.flinkdelta.storage.Storage.FileInfo;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableMap;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The content of the log folder at one moment. {@code _last_checkpoint} is not consulted, so it may be absent, stale or
 * damaged.
 */
final class LogListing {
    static final String FOLDER = "_delta_log";

    private static final Pattern VERSIONED = Pattern.compile("(0\\d{19})\\.(.+)");
    private static final Pattern SINGLE_CHECKPOINT =
            Pattern.compile("checkpoint(\\.parquet|\\.[^.]+\\.(json|parquet))");
    private static final Pattern CHECKPOINT_PART = Pattern.compile("checkpoint\\.\\d{10}\\.(0\\d{9})\\.parquet");

    /** A checkpoint that has all its parts. */
    record Checkpoint(long version, List<FileInfo> parts) {}

    private final List<FileInfo> files;
    private final NavigableMap<Long, FileInfo> commits = new TreeMap<>();
    private final List<Checkpoint> checkpoints = new ArrayList<>();

    LogListing(Storage storage) throws IOException {
        this.files = storage.list(FOLDER);
        Map<String, List<FileInfo>> partsSoFar = new HashMap<>();
        for (FileInfo file : files) {
            Matcher name = VERSIONED.matcher(file.name());
            if (!name.matches()) {
                continue;
            }
            long version = Long.parseLong(name.group(1));
            Matcher part = CHECKPOINT_PART.matcher(name.group(2));
            if (name.group(2).equals("json")) {
                commits.put(version, file);
            } else if (SINGLE_CHECKPOINT.matcher(name.group(2)).matches()) {
                checkpoints.add(new Checkpoint(version, List.of(file)));
            } else if (part.matches()) {
                List<FileInfo> parts =
                        partsSoFar.computeIfAbsent(version + "/" + part.group(1), key -> new ArrayList<>());
                parts.add(file);
                if (parts.size() == Integer.parseInt(part.group(1))) {
                    checkpoints.add(new Checkpoint(version, parts));
                }
            }
        }
        Collections.reverse(checkpoints);
    }

    static String commitPath(long version) {
        return pathOf(version, "json");
    }

    static String pathOf(long version, String suffix) {
        return String.format(Locale.ROOT, "%s/%020d.%s", FOLDER, version, suffix);
    }

    static String pathOf(FileInfo file) {
        return FOLDER + "/" + file.name();
    }

    /** The version in a file's name; for a compacted range, the first. */
    static OptionalLong versionOf(FileInfo file) {
        Matcher name = VERSIONED.matcher(file.name());
        return name.matches() ? OptionalLong.of(Long.parseLong(name.group(1))) : OptionalLong.empty();
    }

    /** Every file, oldest version first. */
    List<FileInfo> files() {
        return files;
    }

    NavigableMap<Long, FileInfo> commits() {
        return commits;
    }

    /** The checkpoints at or before a version, newest first. */
    List<Checkpoint> checkpointsUpTo(long version) {
        return checkpoints.stream()
                .filter(checkpoint -> checkpoint.version <= version)
                .toList();
    }

    /** The newest version, or -1 if there is no table. */
    long latestVersion() {
        return Math.max(
                commits.isEmpty() ? -1 : commits.lastKey(), checkpoints.isEmpty() ? -1 : checkpoints.get(0).version);
    }
}
