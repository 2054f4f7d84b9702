package io.flinkdelta.e2e.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkdelta.e2e.support.Cluster;
import io.flinkdelta.e2e.support.FaultyStorage;
import io.flinkdelta.e2e.support.FaultyStorage.Step;
import io.flinkdelta.e2e.support.Feed;
import io.flinkdelta.e2e.support.Ids;
import io.flinkdelta.e2e.support.Job;
import io.flinkdelta.e2e.support.Log;
import io.flinkdelta.e2e.support.Processes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Commits of a streaming job on a table of 1,000 files and on one of 500,000, in turn, while log checkpoints are being
 * written as usual. Arguments: a folder, the rounds, and the commits in each.
 */
public final class LogBenchmark {
    private static final int[] SIZES = {1000, 500_000};
    private static final int FILES_PER_SYNTHETIC_COMMIT = 100_000;

    private LogBenchmark() {}

    public static void main(String[] args) {
        Processes.exitAfter(() -> run(Path.of(args[0]), Integer.parseInt(args[1]), Integer.parseInt(args[2])));
    }

    private static void run(Path folder, int rounds, int commits) throws Exception {
        Samples[] millis = {new Samples(), new Samples()};
        for (int size : SIZES) {
            fill(new Log(folder.resolve("files-" + size)), size);
        }
        // The first round warms up.
        for (int round = 0; round <= rounds; round++) {
            for (int i = 0; i < SIZES.length; i++) {
                commit(
                        new Log(folder.resolve("files-" + SIZES[i])),
                        commits,
                        round == 0 && rounds > 0 ? new Samples() : millis[i]);
            }
        }
        System.out.printf(
                Locale.ROOT,
                "%nOne commit in a %d MB heap, median (range) of %d%n%n",
                Runtime.getRuntime().maxMemory() >> 20,
                Math.max(1, rounds) * (commits - 1));
        System.out.println("| Files in the table | Milliseconds | Against 1,000 files |\n|---|---|---|");
        for (int i = 0; i < SIZES.length; i++) {
            System.out.printf(
                    Locale.ROOT,
                    "| %,d | %s | %.2f |%n",
                    SIZES[i],
                    millis[i].format("%.2f"),
                    millis[i].median() / millis[0].median()); }
System.out.println();
Bar.atMost("time on 500,000 files against 1,000", millis[1].median() / millis[0].median(), 1.2);
    }

    /** Creates a table whose log names files that do not exist. */
    private static void fill(Log log, int files) throws Exception {
        Cluster.write(Ids.sink(log.table()), Ids.TYPE, List.of());
        String add =
                "{\"add\":{\"path\":\"p=%d/part-%s.zstd.parquet\",\"partitionValues\":{\"p\":\"%1$d\"},\"size\":1000,\"modificationTime\":1,\"dataChange\":true,"
                        + "\"stats\":\"{\\\"numRecords\\\":1,\\\"minValues\\\":{\\\"id\\\":%d},\\\"maxValues\\\":{\\\"id\\\":%3$d},\\\"nullCount\\\":{\\\"id\\\":0}}\"}}";
        Random random = new Random(1);
        for (int first = 0; first < files; first += FILES_PER_SYNTHETIC_COMMIT) {
            Stream<String> lines = IntStream.range(first, Math.min(files, first + FILES_PER_SYNTHETIC_COMMIT))
                    .mapToObj(id -> String.format(
                            Locale.ROOT, add, id % 1000, new UUID(random.nextLong(), random.nextLong()), id));
            Files.write(log.file(log.latest() + 1, "json"), (Iterable<String>) lines::iterator);
        }
    }

    /** Times each commit from its first storage call to its last. A job's first, which loads the table, is left out. */
    private static void commit(Log log, int commits, Samples millis) throws Exception {
        AtomicLong start = new AtomicLong();
        AtomicInteger done = new AtomicInteger();
        FaultyStorage.hook(log.table(), call -> {
            if (Thread.currentThread().getName().contains("Committer")) {
                start.compareAndSet(0, System.nanoTime());
            }
            if (call.isCommit(Step.AFTER_FINISH)) {
                double elapsed = (System.nanoTime() - start.getAndSet(0)) / 1e6;
                if (done.get() > 0) {
                    millis.add(elapsed);
                }
                done.incrementAndGet();
            }
        });
        Feed feed = new Feed();
        try (Job job = Job.start(
                feed, Ids.sink(log.table()), 1, log.table().resolveSibling("state"), "restart-strategy.type", "none")) {
            for (int id = 1; id <= commits; id++) {
                int expected = id;
                feed.add(id, id + 1);
                job.checkpoint();
                Cluster.await("a commit", () -> done.get() == expected);
                Thread.sleep(100);
            }
            job.stop(false);
            job.awaitEnd();
        }
        assertThat(log.file(log.latest() / 10 * 10, "checkpoint.parquet")).exists();
    }
}
