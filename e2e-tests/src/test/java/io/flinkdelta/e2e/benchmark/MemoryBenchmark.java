package io.flinkdelta.e2e.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkdelta.e2e.support.Kernel;
import io.flinkdelta.e2e.support.Log;
import io.flinkdelta.e2e.support.Processes;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;

/** Whether memory and time stay in bounds as the input grows. Arguments: a folder, and the measure's name. */
public final class MemoryBenchmark {
    private static final int ROUNDS = 3;

    private MemoryBenchmark() {}

    public static void main(String[] args) {
        Path folder = Path.of(args[0]).resolve("table");
        Processes.exitAfter(() -> {
            switch (args[1]) {
                case "many-partitions" -> manyPartitions(folder);
                case "ten-times" -> tenTimes(folder);
                default -> processSize(folder);
            }
        });
    }

    private static void manyPartitions(Path folder) throws Exception {
        Workload workload = Workload.lineitem(2_000_000, 2000);
        Samples ours = new Samples();
        Samples theirs = new Samples();
        for (int round = -1; round < ROUNDS; round++) {
            (round < 0 ? new Samples() : theirs)
                    .add(Meter.time(Setup.PLAIN.job(workload.unpartitioned(), Contender.FILES, folder))
                            .wallSeconds());
            (round < 0 ? new Samples() : ours)
                    .add(Meter.time(Setup.PLAIN.job(workload, Contender.DELTA, folder))
                            .wallSeconds());
        }
        AtomicLong rows = new AtomicLong();
        Kernel.scan(Kernel.snapshot(folder), row -> rows.incrementAndGet());
        assertThat(rows).hasValue(workload.rows());
        System.out.printf(
                "%n2,000,000 rows over 2,000 partitions in a 600 MB heap: %s s; the filesystem sink without partitions: %s s%n%n",
                ours.format("%.2f"), theirs.format("%.2f"));
        Bar.atMost("files per partition", Setup.dataFiles(folder).size() / 2000.0, 1.1);
        Bar.atMost("time against the filesystem sink's", ours.median() / theirs.median(), 1.5);
    }

    private static void tenTimes(Path folder) throws Exception {
        // Enough to fill the default budget twice. Fewer rows would not reach the level that is to be kept.
        Workload workload = Workload.lineitem(3_000_000, 0);
        Setup tenfold = new Setup(1, false, false, false, 10);
        Samples once = new Samples();
        Samples often = new Samples();
        for (int round = -1; round < ROUNDS; round++) {
            (round < 0 ? new Samples() : once)
                    .add(Meter.time(Setup.PLAIN.job(workload, Contender.DELTA, folder))
                            .wallSeconds());
            (round < 0 ? new Samples() : often)
                    .add(Meter.time(tenfold.job(workload, Contender.DELTA, folder))
                            .wallSeconds());
        }

        Samples oncePeak = new Samples();
        Samples oftenPeak = new Samples();
        for (int round = 0; round < ROUNDS; round++) {
            // Ten short jobs, since a long one has ten times the samples with which to catch its peak.
            oncePeak.add(Meter.peak(() -> {
                for (int job = 0; job < 10; job++) {
                    Setup.PLAIN.job(workload, Contender.DELTA, folder).call();
                }
                return null;
            }));
            oftenPeak.add(Meter.peak(tenfold.job(workload, Contender.DELTA, folder)));
        }
        assertThat(new Log(folder).rowsPerCommit()).containsExactly(10L * workload.rows());
        System.out.printf(
                "%n3,000,000 rows in one commit: %s s and %s MB; ten times as many: %s s and %s MB%n%n",
                once.format("%.2f"), oncePeak.format("%.0f"), often.format("%.2f"), oftenPeak.format("%.0f"));
        Bar.atMost("peak memory against that of a tenth of the rows", oftenPeak.median() / oncePeak.median(), 1.1);

        Bar.atMost("time against that of a tenth of the rows", often.median() / once.median(), 11);
    }

    /** Fills every writer's budget, first with waiting rows and then with pages. */
    private static void processSize(Path folder) throws Exception {
        Workload workload = Workload.lineitem(200_000, 100);
        Setup four = new Setup(4, false, false, false, 40);
        four.job(workload, Contender.DELTA, folder).call();
        four.job(workload.unpartitioned(), Contender.DELTA, folder).call();
        assertThat(new Log(folder).rowsPerCommit()).containsExactly(8_000_000L);
        System.out.printf(
                "%nFour writers with a stock TaskManager's JVM limits, and the JobManager in the same process%n%n");
        Bar.atMost("peak process size in MB, leaving 512 for managed memory", Meter.peakProcessSize(), 1728 - 512);
    }
}
