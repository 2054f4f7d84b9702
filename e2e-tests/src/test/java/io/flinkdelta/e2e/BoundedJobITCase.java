package io.flinkdelta.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkdelta.e2e.support.Cluster;
import io.flinkdelta.e2e.support.FaultyStorage;
import io.flinkdelta.e2e.support.FaultyStorage.Step;
import io.flinkdelta.e2e.support.Ids;
import io.flinkdelta.e2e.support.Job;
import io.flinkdelta.e2e.support.Kernel;
import io.flinkdelta.e2e.support.TableTest;
import io.flinkdelta.sink.DeltaSink;
import io.flinkdelta.sink.DeltaSinkBuilder;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.RowData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs that end, with and without checkpoints, and jobs that are refused before they start. */
class BoundedJobITCase extends TableTest {
    private static final String INTERVAL = "execution.checkpointing.interval";

    static Stream<Arguments> modes() {
        return Stream.of(
                Arguments.of("streaming", "1 h"),
                Arguments.of("streaming", null),
                Arguments.of("batch", null),
                Arguments.of("batch", "1 h"),
                Arguments.of("automatic", "1 h"));
    }

    private StreamExecutionEnvironment job(
            String mode, String interval, long from, long to, DeltaSinkBuilder<RowData> sink) {
        StreamExecutionEnvironment env = Job.env(3, state, MODE, mode, INTERVAL, interval);
        Ids.toRows(env.fromSequence(from, to).filter(id -> id < to)).sinkTo(sink.build());
        return env;
    }

    @ParameterizedTest
    @MethodSource("modes")
    void allRowsAreInOneCommitWhenTheJobReturnsAndASecondRunAppends(String mode, String interval) throws Exception {
        job(mode, interval, 0, 10, Ids.sink(table)).execute();
        Ids.assertHolds(table, 0, 10);

        job(mode, interval, 10, 30, Ids.sink(table)).execute();
        assertThat(log.rowsPerCommit()).containsExactly(10L, 20L);
        Ids.assertHolds(table, 0, 30);
    }

    @ParameterizedTest
    @MethodSource("modes")
    void aCrashRightAfterTheLogWriteRepeatsNothing(String mode, String interval) throws Exception {
        AtomicInteger left = FaultyStorage.crashCommits(table, 1, Step.AFTER_FINISH);

        job(mode, interval, 0, 100, Ids.sink(table)).execute();

        assertThat(left).hasValue(0);
        assertThat(log.rowsPerCommit()).containsExactly(100L);
        Ids.assertHolds(table, 0, 100);
    }

    @ParameterizedTest
    @MethodSource("modes")
    void anOverwriteThatCrashesAfterItsCommitIsNotMadeAgain(String mode, String interval) throws Exception {
        job(mode, interval, 0, 10, Ids.sink(table)).execute();
        AtomicInteger left = FaultyStorage.crashCommits(table, 1, Step.AFTER_FINISH);

        job(mode, interval, 50, 52, Ids.sink(table).withOverwrite().withOption("sink.overwrite-mode", "static"))
                .execute();

        assertThat(left).hasValue(0);
        assertThat(log.latest()).isEqualTo(2);
        Ids.assertHolds(table, 50, 52);
    }

    @ParameterizedTest
    @MethodSource("modes")
    void noRowsMakeAnEmptyTableAndAddNothingToOne(String mode, String interval) throws Exception {
        job(mode, interval, 0, 0, Ids.sink(table)).execute();
        job(mode, interval, 0, 0, Ids.sink(table)).execute();

        assertThat(log.versions()).containsExactly(0L);
        assertThat(Kernel.snapshot(table).getSchema().fieldNames()).containsExactly("id", "p");
        assertThat(Kernel.read(table)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "file://"})
    void aSinkTakesFlinksPathAndAComment(String scheme) throws Exception {
        table = folder.resolve("a b");
        DeltaSinkBuilder<RowData> sink = DeltaSink.forRowData(new Path(scheme + table), Ids.TYPE);

        job("streaming", null, 0, 10, sink.withComment("ten ids")).execute();

        Ids.assertHolds(table, 0, 10);
        assertThat(table.resolve("_delta_log/00000000000000000000.json"))
                .content()
                .contains("\"description\":\"ten ids\"");
    }

    @Test
    void aJobWithoutCheckpointsResumesFromASavepoint() throws Exception {
        StreamExecutionEnvironment env = Job.env(2, state, INTERVAL, null);
        Ids.toRows(feed.add(0, 10).boundedStream(env)).sinkTo(Ids.sink(table).build());
        String savepoint;
        try (Job job = new Job(env.executeAsync(), feed, state)) {
            savepoint = job.stop(false);
        }
        assertThat(log.versions()).containsExactly(0L);

        FaultyStorage.crashCommits(table, 1, Step.AFTER_FINISH);
        feed.add(10, 20).end(0);
        feed.end(1);
        env = Job.env(2, state, INTERVAL, null, RESTORE, savepoint);
        Ids.toRows(feed.boundedStream(env)).sinkTo(Ids.sink(table).build());
        env.execute();

        assertThat(log.rowsPerCommit()).containsExactly(20L);
        Ids.assertHolds(table, 0, 20);
    }

    /** Flink 1.20.2 and 2.1.0 drop a last commit that has a higher id. */
    @Test
    void aJobWithoutCheckpointsEndsUnderTheFirstIdAlsoAfterSavepoints() throws Exception {
        StreamExecutionEnvironment env = Job.env(2, state, INTERVAL, null);
        Ids.toRows(feed.add(0, 10).boundedStream(env)).sinkTo(Ids.sink(table).build());

        try (Job job = new Job(env.executeAsync(), feed, state)) {
            job.savepoint();
            job.savepoint();
            feed.add(10, 20).end(0);
            feed.end(1);
            job.awaitEnd();
        }

        Ids.assertHolds(table, 0, 20);
        assertThat(log.last("commitInfo")
                        .at("/operationParameters/checkpointId")
                        .asText())
                .isEqualTo("1");
    }

    @Test
    void anOverwriteWithCheckpointsAndAFailoverIsOneCommit() throws Exception {
        Cluster.write(Ids.sink(table), Ids.TYPE, Ids.rows(100, 110));
        StreamExecutionEnvironment env = Job.env(2, state);
        Ids.toRows(feed.add(0, 10).boundedStream(env))
                .sinkTo(Ids.sink(table).withOverwrite().build());

        try (Job job = new Job(env.executeAsync(), feed, state)) {
            job.checkpoint();
            feed.add(10, 20).fail();
            job.awaitRestarts(1);
            Ids.assertHolds(table, 100, 110);
            feed.end(0);
            feed.end(1);
            job.awaitEnd();
        }

        assertThat(log.latest()).isEqualTo(2);
        Ids.assertHolds(table, 0, 20);
    }

    @ParameterizedTest
    @CsvSource({
        "execution.checkpointing.interval, , checkpointing is off",
        "execution.checkpointing.mode, AT_LEAST_ONCE, Set it to 'EXACTLY_ONCE'",
        "execution.checkpointing.checkpoints-after-tasks-finish, false, the last rows"
    })
    void aJobThatCouldNotKeepTheGuaranteeIsRefusedAtStart(String key, String value, String reason) {
        assertThatThrownBy(() -> start(1, key, value)).hasMessageContainingAll(table.toString(), key, reason);
        assertThat(table).doesNotExist();
    }

    @Test
    void anOverwriteFromUnboundedInputIsRefusedAtStart() {
        assertThatThrownBy(() -> Job.start(feed, Ids.sink(table).withOverwrite(), 1, state))
                .hasMessageContaining("this input is unbounded");
    }
}
