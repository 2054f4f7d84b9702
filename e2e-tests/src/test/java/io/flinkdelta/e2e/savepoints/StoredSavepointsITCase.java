package io.flinkdelta.e2e.savepoints;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.flinkdelta.compat.FlinkLine;
import io.flinkdelta.e2e.support.Cluster;
import io.flinkdelta.e2e.support.Feed;
import io.flinkdelta.e2e.support.Job;
import io.flinkdelta.e2e.support.Log;
import io.flinkdelta.e2e.support.Maintenance;
import io.flinkdelta.e2e.support.Processes;
import io.flinkdelta.e2e.support.SinceFlink;
import io.flinkdelta.e2e.support.Spark;
import io.flinkdelta.e2e.support.TableTest;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.stream.Stream;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The savepoints under savepoints/ were taken by released versions, and every later one must restore them. They are of
 * Flink 2.2 unless their folder says otherwise, and Flink restores none of a later line.
 */
class StoredSavepointsITCase extends TableTest {
    private static final Path STORED = Processes.PROJECT.resolve("e2e-tests/src/test/resources/savepoints");

    private static Stream<StoredJob> jobs() {
        return Stream.<StoredJob[]>of(
                        StoredAppend.values(),
                        StoredUpsert.values(),
                        StoredKeys.values(),
                        StoredRead.values(),
                        StoredKeyedRead.values())
                .flatMap(Stream::of);
    }

    private static Path folderOf(String format, StoredJob job) {
        return STORED.resolve(format)
                .resolve(job.name().toLowerCase(Locale.ROOT).replace('_', '-'));
    }

    static Stream<Arguments> savepoints() {
        return Stream.of(STORED.toFile().list())
                .filter(format -> format.endsWith("flink-1.20") || FlinkLine.isAtLeast("2.2"))
                .flatMap(format -> jobs().filter(job -> Files.exists(folderOf(format, job)))
                        .map(job -> Arguments.of(format, job)));
    }

    @ParameterizedTest
    @MethodSource("savepoints")
    void aJobOfAnEarlierReleaseGoesOnAndMakesItsPendingCommitsOnce(String format, StoredJob kind) throws Exception {
        copyTables(format, kind);
        restore(format, kind, 3);

        kind.assertResult(table);
    }

    static Stream<Arguments> upserts() {
        return savepoints().filter(savepoint -> savepoint.get()[1] instanceof StoredKeys);
    }

    @ParameterizedTest
    @MethodSource("upserts")
    @SinceFlink("2.2")
    void pendingUpsertsFindTheRowsThatACompactionHasMoved(String format, StoredKeys kind) throws Exception {
        copyTables(format, kind);
        Maintenance.compact(table);
        assertThat(log.actions("remove")).isNotEmpty();
        restore(format, kind, 2);

        kind.assertResult(table);
    }

    @ParameterizedTest
    @MethodSource("upserts")
    @SinceFlink("2.2")
    void pendingUpsertsReplaceTheRowsThatSparkHasUpdated(String format, StoredKeys kind) throws Exception {
        copyTables(format, kind);
        Spark.sql(table, "UPDATE $table SET v = concat(v, ' by Spark')");
        restore(format, kind, 1);

        kind.assertResult(table, value -> value + " by Spark");
    }

    private void copyTables(String format, StoredJob kind) throws IOException {
        try (Stream<Path> parts = Files.list(folderOf(format, kind))) {
            for (Path part : parts.filter(Files::isDirectory).toList()) {
                FileUtils.copy(flinkPath(part), flinkPath(folder.resolve(part.getFileName())), false);
            }
        }
        assertThat(log.rowsPerCommit()).hasSize(1);
    }

    /** The savepoints were taken at a parallelism of 2. */
    private void restore(String format, StoredJob kind, int parallelism) throws Exception {
        if (!(kind instanceof StoredRead || kind instanceof StoredKeyedRead)) {
            feed.add(0, 30);
        }
        kind.offer(feed, folder, 30, 40);
        String savepoint = folderOf(format, kind).toUri().toString();
        try (Job job = kind.start(feed, folder, parallelism, state, RESTORE, savepoint)) {
            kind.awaitInput(job, 40);
            job.stop(false);
        }

        assertThat(feed.emitted()).as("ids read after the restore").isLessThanOrEqualTo(10);
        assertThat(log.actions("txn").stream().map(txn -> txn.get("appId")).distinct())
                .hasSize(1);
    }

    private static org.apache.flink.core.fs.Path flinkPath(Path path) {
        return new org.apache.flink.core.fs.Path(path.toUri());
    }

    /** Stores the savepoints of today's code that the folder named by the argument lacks. */
    public static void main(String[] format) throws Exception {
        Path state = Files.createTempDirectory("savepoints");
        try (AutoCloseable cluster = Cluster.get()) {
            for (StoredJob kind : jobs().toList()) {
                Path stored = folderOf(format[0], kind);
                if (!Files.exists(stored)) {
                    store(kind, Files.createDirectories(stored), state);
                }
            }
        }
        FileUtils.deleteDirectory(state.toFile());
    }

    private static void store(StoredJob kind, Path stored, Path state) throws Exception {
        Feed feed = new Feed();
        kind.offer(feed, stored, 0, 10);
        try (Job job = kind.start(feed, stored, 2, state)) {
            kind.awaitInput(job, 10);
            job.checkpoint();
            new Log(stored.resolve("table")).awaitRows(1);
            kind.offer(feed, stored, 10, 20);
            kind.awaitInput(job, 20);
            kind.takeFirstSavepoint(job, stored);
            kind.offer(feed, stored, 20, 30);
            kind.awaitInput(job, 30);
            String savepoint = job.savepoint();
            // All the state is in this file. Flink labels each piece with a path, which it never opens.
            Path metadata = Path.of(URI.create(savepoint)).resolve("_metadata");
            String blank = "_".repeat(state.toString().length());
            Files.writeString(
                    stored.resolve("_metadata"),
                    Files.readString(metadata, ISO_8859_1).replace(state.toString(), blank),
                    ISO_8859_1);
        }
    }
}
