package io.flinkdelta.e2e;

import static io.flinkdelta.e2e.support.Rows.row;
import static org.assertj.core.api.Assertions.assertThat;

import io.flinkdelta.e2e.support.Cluster;
import io.flinkdelta.e2e.support.Engines;
import io.flinkdelta.e2e.support.FaultyStorage;
import io.flinkdelta.e2e.support.FaultyStorage.Step;
import io.flinkdelta.e2e.support.Ids;
import io.flinkdelta.e2e.support.Job;
import io.flinkdelta.e2e.support.Kernel;
import io.flinkdelta.e2e.support.Log;
import io.flinkdelta.e2e.support.Rows;
import io.flinkdelta.e2e.support.TableTest;
import io.flinkdelta.sink.DeltaSink;
import io.flinkdelta.sink.DeltaSinkBuilder;
import java.util.Collection;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;

/** How rows are dealt to writers, and how writers close their files. */
class DistributionITCase extends TableTest {
    private static final RowType TYPE = Rows.type("id BIGINT, p INT");
    private static final int ROWS = 200_000;

    /** Writes 90% of the rows to one of 100 partitions with 8 writers, and returns each writer's rows. */
    private Collection<Long> writeSkewed(String distribution) throws Exception {
        Map<String, String> writerOfFile = new ConcurrentHashMap<>();
        FaultyStorage.hook(table, call -> {
            if (call.isDataFile(Step.CREATE)) {
                writerOfFile.put(call.path(), Thread.currentThread().getName());
            }
        });
        StreamExecutionEnvironment env = Cluster.env(8);
        env.fromSequence(1, ROWS)
                .setParallelism(2)
                .rebalance()
                .<RowData>map(
                        id -> {
                            SplittableRandom random = new SplittableRandom(id);
                            return GenericRowData.of(id, random.nextInt(10) > 0 ? 0 : 1 + random.nextInt(99));
                        },
                        InternalTypeInfo.of(TYPE))
                .sinkTo(DeltaSink.forRowData(FaultyStorage.uri(table), TYPE)
                        .withPartitionColumns("p")
                        .withOption("sink.distribution", distribution)
                        .build());
        env.execute();

        assertThat(Kernel.read(table).stream().map(row -> row.get(0)).distinct().count())
                .isEqualTo(ROWS);
        assertThat(log.rowsPerCommit()).containsExactly((long) ROWS);
        return log.actions("add").stream()
                .collect(Collectors.groupingBy(
                        add -> writerOfFile.get(add.get("path").asText()),
                        Collectors.summingLong(add -> Log.parse(add.get("stats").asText())
                                .get("numRecords")
                                .asLong())))
                .values();
    }

    @Test
    void withoutAShuffleEveryWriterWritesEveryPartition() throws Exception {
        writeSkewed("none");

        assertThat(log.actions("add")).hasSize(800);
    }

    @Test
    void hashGivesEachPartitionOneFile() throws Exception {
        assertThat(writeSkewed("hash")).hasSize(8);
        assertThat(log.actions("add")).hasSize(100);
    }

    @Test
    void adaptiveBalancesTheLoadWithAQuarterOfTheFiles() throws Exception {
        assertThat(writeSkewed("Adaptive")).hasSize(8).allMatch(rows -> rows <= 1.3 * ROWS / 8);
        assertThat(log.actions("add")).hasSizeLessThanOrEqualTo(800 / 4);
    }

    @Test
    void hashGoesByGeneratedPartitionsToo() throws Exception {
        Cluster.execute(
                Cluster.sql(),
                table,
                "CREATE TABLE s (id INT) WITH ('connector' = 'datagen', 'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '1000', 'number-of-rows' = '1000')",
                "CREATE TABLE t (id INT, b STRING) PARTITIONED BY (b) WITH ('connector' = 'delta', 'path' = '$path',"
                        + " 'generated.b' = 'CAST(id % 7 AS STRING)', 'sink.distribution' = 'hash', 'sink.parallelism' = '3')",
                "INSERT INTO t (id) SELECT id FROM s");

        assertThat(log.actions("add")).hasSize(7);
        Engines.assertSameRows(
                "Kernel",
                Kernel.read(table),
                IntStream.rangeClosed(1, 1000)
                        .mapToObj(id -> row(id, "" + id % 7))
                        .toList());
    }

    @Test
    void aShuffleSurvivesUnalignedCheckpointsAndARescale() throws Exception {
        DeltaSinkBuilder<RowData> sink = Ids.sink(table).withOption("sink.distribution", "adaptive");
        String[] unaligned = {"execution.checkpointing.unaligned.enabled", "true"};
        String checkpoint;
        try (Job job = Job.start(feed.add(0, 50_000), sink, 2, state, unaligned)) {
            checkpoint = job.checkpoint();
        }
        try (Job job =
                Job.start(feed.add(50_000, 60_000), sink, 3, state, unaligned[0], unaligned[1], RESTORE, checkpoint)) {
            job.stop(false);
        }

        Ids.assertHolds(table, 0, 60_000);
    }

    @Test
    void filesAreFinishedSideBySideButNotAllAtOnce() throws Exception {
        CyclicBarrier together = new CyclicBarrier(4);
        AtomicInteger open = new AtomicInteger();
        AtomicInteger mostOpen = new AtomicInteger();
        AtomicInteger finishing = new AtomicInteger();
        FaultyStorage.hook(table, call -> {
            if (call.isDataFile(Step.CREATE)) {
                mostOpen.accumulateAndGet(open.incrementAndGet(), Math::max);
            } else if (call.isDataFile(Step.BEFORE_FINISH) && finishing.incrementAndGet() <= together.getParties()) {
                together.await(30, TimeUnit.SECONDS);
            } else if (call.isDataFile(Step.AFTER_FINISH)) {
                Thread.sleep(20);
                open.decrementAndGet();
            }
        });

        Cluster.write(
                Ids.sink(table),
                TYPE,
                IntStream.range(0, 300).mapToObj(p -> row(1L, p)).toList());

        assertThat(log.actions("add")).hasSize(300);
        assertThat(mostOpen.get()).isLessThan(40);
    }
}
