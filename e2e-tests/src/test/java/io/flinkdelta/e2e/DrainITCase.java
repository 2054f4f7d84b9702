package io.flinkdelta.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.flinkdelta.compat.FlinkLine;
import io.flinkdelta.e2e.support.Cluster;
import io.flinkdelta.e2e.support.Ids;
import io.flinkdelta.e2e.support.Job;
import io.flinkdelta.e2e.support.TableTest;
import io.flinkdelta.sink.DeltaSinkBuilder;
import java.nio.file.Path;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.data.RowData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.NullSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code stop --drain} does to a sink, and what a restore from its savepoint does. */
class DrainITCase extends TableTest {
    private static final String INTERVAL = "execution.checkpointing.interval";

    private Job overwrite(String... settings) throws Exception {
        return Job.startOverwrite(feed, table, state, settings);
    }

    @ParameterizedTest
    @NullSource
    @ValueSource(strings = "1 h")
    void aDrainedOverwriteLeavesTheOldRowsAndCannotBeResumed(String interval) throws Exception {
        Cluster.write(Ids.sink(table), Ids.TYPE, Ids.rows(100, 110));
        feed.add(0, 10);
        String savepoint;
        try (Job job = overwrite(INTERVAL, interval)) {
            savepoint = job.stop(true);
        }
        Ids.assertHolds(table, 100, 110);

        feed.end(0);
        feed.end(1);
        try (Job job = overwrite(INTERVAL, interval, RESTORE, savepoint)) {
            assertThatThrownBy(job::awaitEnd).rootCause().hasMessageContaining("stopped with --drain");
        }
        assertThat(log.latest()).isEqualTo(1);
    }

    @Test
    void anInsertOverwriteFromAGeneratorIsNotCommittedAtADrain() throws Exception {
        Cluster.write(Ids.sink(table), Ids.TYPE, Ids.rows(100, 110));
        TableEnvironment sql = Cluster.sql();
        Cluster.execute(
                sql,
                table,
                "CREATE TABLE t (" + Ids.COLUMNS
                        + ") WITH ('connector' = 'delta', 'table-path' = '$path', 'sink.overwrite-mode' = 'static')",
                "CREATE TABLE slow (id BIGINT) WITH ('connector' = 'datagen', 'number-of-rows' = '100000', 'rows-per-second' = '10')");

        try (Job job = new Job(
                sql.executeSql("INSERT OVERWRITE t SELECT id, 0 FROM slow")
                        .getJobClient()
                        .orElseThrow(),
                feed,
                state)) {
            job.stop(true);
        }

        Ids.assertHolds(table, 100, 110);
    }

    @Test
    void aJobCanBeDrainedAfterItsOverwriteHasEnded() throws Exception {
        Path other = folder.resolve("other");
        StreamExecutionEnvironment env =
                Job.env(1, state, INTERVAL, "50 ms", "execution.checkpointing.min-pause", null);
        Ids.toRows(env.fromSequence(0, 4))
                .sinkTo(Ids.sink(table).withOverwrite().build());
        Ids.toRows(feed.add(0, 10).stream(env)).sinkTo(Ids.sink(other).build());

        try (Job job = new Job(env.executeAsync(), feed, state)) {
            job.awaitIdle();
            Cluster.await(
                    "the overwrite's tasks to finish",
                    () -> job.graph().getAllVertices().values().stream()
                            .filter(vertex -> vertex.getName().matches(".*(Sequence|Delta table).*"))
                            .allMatch(vertex -> vertex.getAggregateState() == ExecutionState.FINISHED));
            job.stop(true);
        }

        Ids.assertHolds(table, 0, 5);
        Ids.assertHolds(other, 0, 10);
    }

    @Test
    void aJobThatIsRestoredFromADrainGoesOnCompacting() throws Exception {
        assumeFalse(
                FlinkLine.isAtLeast("2.0") && !FlinkLine.isAtLeast("2.1"),
                "the writer of Flink 2.0.0 remembers the end of its input, and takes no more rows");
        DeltaSinkBuilder<RowData> sink = Ids.sink(table).withOption("auto-compaction", "true");
        String savepoint;
        try (Job job = Job.start(feed.add(0, 3), sink, 1, state)) {
            savepoint = job.stop(true);
        }

        try (Job job = Job.start(feed, sink, 1, state, RESTORE, savepoint)) {
            for (long id = 3; id < 120; id += 3) {
                feed.add(id, id + 1);
                job.checkpoint();
            }
            Cluster.await("a compaction", () -> !log.actions("remove").isEmpty());
        }
    }
}
