package io.flinkdelta.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkdelta.compat.FlinkLine;
import io.flinkdelta.e2e.support.DirectWriter;
import io.flinkdelta.e2e.support.Kernel;
import io.flinkdelta.e2e.support.Log;
import io.flinkdelta.e2e.support.Manual;
import io.flinkdelta.e2e.support.Rows;
import io.flinkdelta.e2e.support.StockCluster;
import io.flinkdelta.e2e.support.StockFlink;
import io.flinkdelta.e2e.support.TableTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The one jar in the lib folder of a stock distribution, with no Hadoop and no setting of ours. */
@EnabledIfSystemProperty(named = StockFlink.HOME, matches = ".+")
class StockClusterITCase extends TableTest {
    private static final String SCRIPT_MODE = """
            SET 'table.dml-sync' = 'true';
            SET 'sql-client.execution.result-mode' = 'tableau';
            """;

    @Test
    void sqlAndDataStreamJobsNeedOnlyTheJar() throws Exception {
        try (StockCluster cluster = new StockCluster("lib", folder, List.of(StockFlink.CONNECTOR), Map.of())) {
            cluster.start();
            StockFlink flink = cluster.flink();

            String output =
                    flink.trySql(SCRIPT_MODE + Manual.readmeJob(folder) + """
                    CREATE TABLE keyed (k INT PRIMARY KEY NOT ENFORCED, v INT)
                      WITH ('connector' = 'delta', 'table-path' = '%s');
                    INSERT INTO keyed VALUES (1, 1), (2, 1);
                    INSERT INTO keyed SELECT k, 2 FROM keyed WHERE k = 2;
                    CREATE TABLE remote (id INT) WITH ('connector' = 'delta', 'table-path' = 'hdfs://%s/t');
                    INSERT INTO remote VALUES (1);
                    """.formatted(table, cluster.address()));
            flink.run(flink.jobJar(Manual.dataStreamJob(folder)).toString());

            assertThat(output).containsPattern("\\| +click \\|");
            Manual.assertJobsRan(folder);
            assertThat(Kernel.read(table)).containsExactlyInAnyOrder(Rows.row(1, 1), Rows.row(2, 2));
            assertThat(output.substring(output.indexOf("[ERROR]"))).contains("hdfs://", "HADOOP_CLASSPATH");
        }
    }

    @Test
    void anOldJavaIsNamedAsTheSqlClientStarts() throws Exception {
        try (StockCluster cluster = new StockCluster("java-11", folder, List.of(StockFlink.CONNECTOR), Map.of())) {
            assertThat(cluster.flink().failToStartSql(System.getProperty("java-11.binary")))
                    .contains("The Delta connector needs Java 17 or 21, and this is Java 11")
                    .doesNotContain("UnsupportedClassVersionError");
        }
    }

    /** The connector reads Flink's call stack and replaces some of its operators, and the client has its own of both. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theSqlClientShowsTheConnectorWhatItPlans(boolean inLib) throws Exception {
        Path events = Files.writeString(folder.resolve("events.json"), """
                {"op": "d", "before": {"k": 2}}
                {"op": "u", "before": {"k": 3, "v": 1}, "after": {"k": 4, "v": 2}}
                """);
        String replace = FlinkLine.isAtLeast("2.0")
                ? "CREATE OR REPLACE TABLE t (PRIMARY KEY (k) NOT ENFORCED) AS SELECT * FROM t WHERE k > 1"
                : "CREATE OR REPLACE TABLE t WITH ('delta.enableDeletionVectors' = 'true') AS SELECT * FROM t WHERE k > 1;"
                        + "\nALTER TABLE t ADD PRIMARY KEY (k) NOT ENFORCED";
        Path lake = folder.resolve("lake");
        writeRatesOnTwoDays(lake.resolve("default/rates"));
        try (StockCluster cluster =
                new StockCluster("client", folder, inLib ? List.of(StockFlink.CONNECTOR) : List.of(), Map.of())) {
            cluster.start();
            String hinted = "remote /*+ OPTIONS('s3.endpoint' = 'http://" + cluster.address() + "/other') */";
            String refused = inLib ? "SELECT * FROM " + hinted : "INSERT INTO " + hinted + " VALUES (1)";

            String output = cluster.flink()
                    .trySql(SCRIPT_MODE
                            + (inLib ? "" : "ADD JAR '" + StockFlink.CONNECTOR + "';\n")
                            + """
                            CREATE CATALOG lake WITH ('type' = 'delta-catalog', 'warehouse' = '%1$s');
                            USE CATALOG lake;
                            CREATE TABLE t AS SELECT * FROM (VALUES (1, 1), (2, 1), (3, 1)) AS v (k, v);
                            %5$s;
                            CREATE TEMPORARY TABLE cdc (k INT, v INT)
                            WITH ('connector' = 'filesystem', 'format' = 'debezium-json', 'path' = '%2$s');
                            INSERT INTO t SELECT * FROM cdc;
                            CREATE TABLE dropped (k INT);
                            DROP TABLE dropped;
                            CALL sys.history('t');
                            SELECT operation_parameters FROM t$history;
                            SELECT max_values FROM t$files WHERE min_values.k = 4;

                            CREATE TEMPORARY TABLE versioned (
                              k INT PRIMARY KEY NOT ENFORCED, ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts)
                            WITH ('connector' = 'delta', 'path' = '%1$s/default/rates');
                            CREATE TABLE answers AS
                            SELECT o.k, 'past' AS origin
                            FROM rates FOR SYSTEM_TIME AS OF TIMESTAMP '2024-01-03 00:00:00' AS o
                            UNION ALL SELECT r.k, 'join'
                            FROM versioned AS l JOIN versioned FOR SYSTEM_TIME AS OF l.ts AS r ON l.k = r.k;

                            CREATE TEMPORARY TABLE remote (k INT) WITH ('connector' = 'delta', 'path' = 's3://bucket/t',
                              's3.endpoint' = 'http://%3$s', 's3.access-key' = 'id', 's3.secret-key' = 'hush');
                            %4$s;
                            """.formatted(lake, events, cluster.address(), refused, replace));

            assertThat(output).contains("{\"mode\":", "{mode=", "(4, 2)").doesNotContain("BinaryMapData");
            assertThat(output.substring(output.indexOf("[ERROR]")))
                    .contains("/other', which an OPTIONS hint names")
                    .doesNotContain("hush");
        }
        assertThat(Kernel.read(lake.resolve("default/answers")))
                .containsExactlyInAnyOrder(Rows.row(1, "past"), Rows.row(1, "join"), Rows.row(2, "join"));
        assertThat(Kernel.read(lake.resolve("default/t"))).containsExactly(Rows.row(4, 2));
        assertThat(lake.resolve("default/dropped")).doesNotExist();
    }

    /** Commits the key 1 on 2024-01-01, and the key 2 now. */
    private static void writeRatesOnTwoDays(Path table) throws IOException {
        DirectWriter writer = new DirectWriter(table, Rows.type("k INT, ts TIMESTAMP_LTZ(3)"), Map.of());
        Instant day = Instant.parse("2024-01-01T00:00:00Z");
        writer.append(List.of(Rows.row(1, day)));
        Log log = new Log(table);
        for (long version : log.versions()) {
            Files.setLastModifiedTime(log.file(version, "json"), FileTime.from(day.plusSeconds(version)));
        }
        writer.append(List.of(Rows.row(2, day)));
    }

    @Test
    void otherVersionsOfHadoopParquetAndJacksonComeFirstOnTheClassPath() throws Exception {
        List<Path> added = new ArrayList<>(StockFlink.fetched("neighbours"));
        added.add(StockFlink.CONNECTOR);
        Path plain = folder.resolve("plain");
        try (StockCluster cluster = new StockCluster("neighbours", folder, added, Map.of())) {
            cluster.start();
            Path function = cluster.flink().jobJar("""
                    public class Shown extends org.apache.flink.table.functions.ScalarFunction {
                        public String eval(Long id) {
                            return new com.fasterxml.jackson.databind.ObjectMapper().version()
                                    + " " + org.apache.hadoop.util.VersionInfo.getVersion();
                        }
                    }""");

            // The rows pass through the neighbours' Parquet; and the second job reads our log checkpoint.
            cluster.flink().sql("""
                    SET 'execution.runtime-mode' = 'batch';
                    CREATE TEMPORARY FUNCTION versions AS 'Shown' USING JAR '%s';
                    CREATE TABLE plain (id BIGINT) WITH (
                      'connector' = 'filesystem', 'path' = '%s', 'format' = 'parquet',
                      'parquet.compression' = 'UNCOMPRESSED');
                    CREATE TABLE t (id BIGINT, seen STRING) WITH (
                      'connector' = 'delta', 'table-path' = '%s', 'delta.checkpointInterval' = '1');
                    EXECUTE STATEMENT SET BEGIN
                      INSERT INTO plain VALUES (2);
                      INSERT INTO t VALUES (1, 'first');
                    END;
                    INSERT INTO t SELECT id, versions(id) FROM plain;
                    """.formatted(function, plain, table));
        }

        assertThat(log.file(1, "checkpoint.parquet")).exists();
        assertThat(Kernel.read(table)).containsExactlyInAnyOrder(Rows.row(1L, "first"), Rows.row(2L, "2.17.2 3.3.6"));
    }
}
