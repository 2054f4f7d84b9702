package io.flinkdelta.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.flinkdelta.compat.FlinkLine;
import io.flinkdelta.e2e.support.Cluster;
import io.flinkdelta.e2e.support.Engines;
import io.flinkdelta.e2e.support.FaultyStorage;
import io.flinkdelta.e2e.support.FaultyStorage.Step;
import io.flinkdelta.e2e.support.Ids;
import io.flinkdelta.e2e.support.Job;
import io.flinkdelta.e2e.support.Log;
import io.flinkdelta.e2e.support.Spark;
import io.flinkdelta.e2e.support.StuckWriter;
import io.flinkdelta.e2e.support.TableTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.RowData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A running job meets crashes, and every row still arrives once. */
class FailoverITCase extends TableTest {

    @Test
    void aCheckpointIsOneCommitOfAllWritersWithItsTxnAndMetrics() throws Exception {
        try (Job job = start(2)) {
            commit(job, 0, 60);
        }

        assertThat(log.versions()).containsExactly(0L, 1L);
        List<JsonNode> adds = log.actions(1, "add");
        assertThat(adds).as("two writers, three partitions").hasSize(6);
        assertThat(log.actions(1, "txn")).singleElement().matches(txn -> txn.has("lastUpdated"));
        JsonNode info = log.actions(1, "commitInfo").get(0);
        assertThat(info.at("/isBlindAppend").asBoolean()).isTrue();
        assertThat(info.at("/operationParameters/checkpointId").asText()).isEqualTo("1");
        assertThat(info.at("/operationMetrics/numFiles").asText()).isEqualTo("6");
        assertThat(info.at("/operationMetrics/numOutputRows").asText()).isEqualTo("60");
        assertThat(info.at("/operationMetrics/numOutputBytes").asLong())
                .isEqualTo(
                        adds.stream().mapToLong(add -> add.get("size").asLong()).sum());
        Engines.assertAllRead(table, Ids.rows(0, 60));
        assertThat(Spark.sql(table, "DESCRIBE HISTORY $table"))
                .map(version -> version.get(4))
                .containsExactly("WRITE", "CREATE TABLE");
    }

    @Test
    void aSlowWriterAndCrashesAroundTheLogWriteLeaveWholeCommits() throws Exception {
        try (Job job = start(2)) {
            commit(job, 0, 300);
            Queue<Step> crashes = new ConcurrentLinkedQueue<>(List.of(Step.BEFORE_FINISH, Step.AFTER_FINISH));
            FaultyStorage.hook(table, call -> {
                if (call.isDataFile(Step.BEFORE_FINISH)
                        && Thread.currentThread().getName().contains("(2/2)")) {
                    Thread.sleep(100);
                } else if (call.isCommit(crashes.peek())) {
                    throw new IllegalStateException("crash at " + crashes.remove());
                }
            });
            feed.add(300, 700);
            job.checkpoint();
            job.awaitRestarts(2);
            commit(job, 700, 1000);
        }

        assertThat(log.rowsPerCommit()).containsExactly(300L, 400L, 300L);
        Engines.assertAllRead(table, Ids.rows(0, 1000));
    }

    @Test
    void twoSinksCommitEveryCheckpointWithAnIdleSubtaskAndLevelState() throws Exception {
        List<Long> stateBytes = new ArrayList<>();
        Log other = new Log(folder.resolve("other"));
        StreamExecutionEnvironment env = Job.env(2, state);
        DataStream<RowData> rows = Ids.toRows(feed.stream(env));
        rows.sinkTo(Ids.sink(table).build());
        rows.sinkTo(Ids.sink(other.table()).build());

        try (Job job = new Job(env.executeAsync(), feed, state)) {
            for (int round = 0; round < 200; round++) {
                feed.addToLane(0, round, round + 1);
                if (round == 100) {
                    feed.fail();
                    job.awaitRestarts(1);
                }
                job.checkpoint();
                if (round == 110 || round == 199) {
                    log.awaitRows(round + 1);
                    other.awaitRows(round + 1);
                    stateBytes.add(job.idleStateBytes());
                }
            }
        }

        assertThat(stateBytes.get(1)).isLessThan(stateBytes.get(0) + 100);

        for (Log written : List.of(log, other)) {
            assertThat(written.rowsPerCommit()).hasSize(200);
            Ids.assertHolds(written.table(), 0, 200);
        }
    }

    @Test
    void aFailoverAfterOneWriterEndedKeepsTheOthersLastRows() throws Exception {
        try (Job job = start(2)) {
            feed.addToLane(0, 1, 6).end(0);
            Cluster.await("the first writer's last file", () -> Files.exists(table.resolve("p=0")));
            job.checkpoint();
            Cluster.await(
                    "the first writer to end",
                    () -> StreamSupport.stream(
                                    job.graph().getAllExecutionVertices().spliterator(), false)
                            .anyMatch(task -> task.getExecutionState() == ExecutionState.FINISHED));
            job.checkpoint();

            feed.fail();
            job.awaitRestarts(1);
            feed.addToLane(1, 6, 11).end(1);
            job.awaitEnd();
        }

        Ids.assertHolds(table, 1, 11);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void twoInsertsIntoOneTableBothSurviveACrashBetweenTheirCommits(boolean plannerMergesSinks) throws Exception {
        assumeTrue(!plannerMergesSinks || FlinkLine.isAtLeast("2.1"));
        StreamExecutionEnvironment env =
                Job.env(2, state, "table.optimizer.reuse-sink-enabled", "" + plannerMergesSinks);
        StreamTableEnvironment sql = StreamTableEnvironment.create(env);
        sql.createTemporaryView("ids", feed.stream(env));
        sql.executeSql("CREATE TABLE t (" + Ids.COLUMNS + ") WITH ('connector' = 'delta', 'table-path' = '"
                + FaultyStorage.uri(table) + "')");
        FaultyStorage.failNext(
                table,
                1,
                call -> call.isCommit(Step.BEFORE_FINISH)
                        && (plannerMergesSinks || call.path().endsWith("2.json")),
                new IllegalStateException("crash"));
        TableResult running = sql.executeSql("""
                EXECUTE STATEMENT SET BEGIN
                  INSERT INTO t SELECT f0, CAST(f0 % 3 AS INT) FROM ids WHERE f0 % 2 = 0;
                  INSERT INTO t SELECT f0, CAST(f0 % 3 AS INT) FROM ids WHERE f0 % 2 = 1;
                END""");

        try (Job job = new Job(running.getJobClient().orElseThrow(), feed, state)) {
            feed.add(0, 100);
            job.checkpoint();
            job.awaitRestarts(1);
            feed.add(100, 200);
            job.checkpoint();
            log.awaitRows(200);
        }

        Ids.assertHolds(table, 0, 200);
        assertThat(log.actions("txn").stream().map(txn -> txn.get("appId")).distinct())
                .hasSize(plannerMergesSinks ? 1 : 2);
    }

    @Test
    void unalignedCheckpointsSurviveAnAbortASlowCommitterAndAFailover() throws Exception {
        StreamExecutionEnvironment env = Job.env(
                2,
                state,
                "execution.checkpointing.unaligned.enabled",
                "true",
                "execution.checkpointing.tolerable-failed-checkpoints",
                "1");
        Ids.toRows(feed.stream(env)).rebalance().sinkTo(Ids.sink(table).build());
        StuckWriter writer = new StuckWriter();
        FaultyStorage.hook(table, call -> {
            writer.on(call);
            if (call.isCommit(Step.BEFORE_FINISH)) {
                Thread.sleep(200);
            }
        });

        try (Job job = new Job(env.executeAsync(), feed, state)) {
            feed.add(0, 4000);
            // An unaligned barrier would overtake the rows that have not yet reached the writers.
            job.awaitIdle().metrics("Writer").awaitAtLeast("numRecordsIn", 4000);
            job.abortCheckpoint(writer::isStuck);
            writer.release();
            feed.add(4000, 7000);
            job.checkpoint();
            feed.add(7000, 9000).fail();
            job.awaitRestarts(1);
            feed.add(9000, 10_000);
            job.stop(false);
        }

        Ids.assertHolds(table, 0, 10_000);
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 100_000})
    void aFileThatFailsToCloseFailsTheJobAtABarrierOrWhenRolling(int rows) throws Exception {
        FaultyStorage.failNext(table, 1, call -> call.isDataFile(Step.BEFORE_FINISH), new IOException("disk error"));
        long fed = rows;
        try (Job job = Job.start(
                feed.add(0, rows),
                Ids.sink(table)
                        .withOption("sink.rolling-policy.file-size", "16 kb")
                        .withOption("sink.buffer-memory", "1 mb"),
                1,
                state)) {
            if (rows == 10) {
                assertThatThrownBy(job::checkpoint).isInstanceOf(ExecutionException.class);
            } else {
                // Files are closed in the background, and the writer learns of the failure only at a later file.
                while (job.awaitIdle().restarts() == 0) {
                    feed.add(fed, fed += rows);
                }
            }
            job.awaitRestarts(1);
            assertThat(log.versions()).containsExactly(0L);
            job.stop(false);
        }

        Ids.assertHolds(table, 0, fed);
        try (Stream<Path> files = Files.walk(table)) {
            assertThat(files.filter(file -> file.toString().endsWith(".parquet")))
                    .as("no file of the failed attempt is left")
                    .hasSameSizeAs(log.actions("add"));
        }
    }

    @Test
    void aCommitThatCrashesTwiceInARowIsMadeOnTheThirdAttempt() throws Exception {
        FaultyStorage.crashCommits(table, 2, Step.CREATE);
        try (Job job = start(2)) {
            feed.add(0, 50);
            job.checkpoint();
            job.awaitRestarts(2);
            commit(job, 50, 80);
        }

        assertThat(log.rowsPerCommit()).containsExactly(50L, 30L);
        Ids.assertHolds(table, 0, 80);
    }

    @ParameterizedTest
    @EnumSource(names = {"BEFORE_FINISH", "AFTER_FINISH"})
    void aTimeOutIsSettledByReadingTheLogWithoutARestart(Step step) throws Exception {
        AtomicInteger left =
                FaultyStorage.failNext(table, 1, call -> call.isCommit(step), new IOException("timed out"));
        try (Job job = start(2, "restart-strategy.type", "none")) {
            commit(job, 0, 50);
            commit(job, 50, 80);
        }

        assertThat(left).hasValue(0);
        assertThat(log.rowsPerCommit()).containsExactly(50L, 30L);
        Ids.assertHolds(table, 0, 80);
    }

    @Test
    void aWriteThatLandsAfterTheRestartedCommitterReadTheLogCountsOnce() throws Exception {
        List<byte[]> inFlight = new CopyOnWriteArrayList<>();
        FaultyStorage.hook(table, call -> {
            if (call.isCommit(Step.BEFORE_FINISH) && inFlight.isEmpty()) {
                inFlight.add(call.content().toByteArray());
                throw new IllegalStateException("crash with the request under way");
            } else if (call.isCommit(Step.BEFORE_FINISH) && log.latest() == 0) {
                log.append(new String(inFlight.get(0), UTF_8).split("\n"));
            }
        });
        try (Job job = start(2)) {
            feed.add(0, 50);
            job.checkpoint();
            job.awaitRestarts(1);
            commit(job, 50, 80);
        }

        assertThat(log.file(1, "json")).hasBinaryContent(inFlight.get(0));
        assertThat(log.rowsPerCommit()).containsExactly(50L, 30L);
    }

    @Test
    void idleCheckpointsAddNoVersion() throws Exception {
        try (Job job = start(2)) {
            commit(job, 0, 5);
            for (int i = 0; i < 20; i++) {
                job.checkpoint();
            }
            job.stop(false);
        }

        assertThat(log.versions()).containsExactly(0L, 1L);
    }
}
