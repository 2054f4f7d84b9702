package io.flinkdelta.e2e;

import static io.flinkdelta.e2e.support.Rows.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkdelta.compat.FlinkLine;
import io.flinkdelta.e2e.support.CatalogTest;
import io.flinkdelta.e2e.support.Kernel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What Flink's planner makes of the catalog's tables: compiled plans, rebuilt scans, and time travel under an alias. */
class CatalogPlansITCase extends CatalogTest {
    private static final String FIRST = "t FOR SYSTEM_TIME AS OF TIMESTAMP '2024-01-02 12:00:00'";
    private static final String SECOND = "t FOR SYSTEM_TIME AS OF TIMESTAMP '2024-01-03 12:00:00'";
    private static final String BY_PATH = " WITH ('connector' = 'delta', 'path' = '$path')";

    /** Makes one version a day from 2024-01-01 on: an empty one, and then one for each of the ids 1, 2 and 3. */
    private void createHistory(String columns) throws Exception {
        run("CREATE TABLE t " + columns);
        for (int id = 1; id <= 3; id++) {
            run("INSERT INTO t (id, ts) VALUES (%d, TO_TIMESTAMP_LTZ(%<d, 3))".formatted(id));
        }
        for (long version : log.versions()) {
            Instant day = Instant.parse("2024-01-0" + (version + 1) + "T00:00:00Z");
            Files.setLastModifiedTime(log.file(version, "json"), FileTime.from(day));
        }
    }

    @Test
    void aCompiledInsertRunsInAnotherSessionAndHoldsNoPath() throws Exception {
        Path plan = folder.resolve("plan.json");
        String hint = FlinkLine.isAtLeast("2.1") ? "/*+ OPTIONS('sink.parallelism' = '1') */" : "";
        String source = "CREATE TEMPORARY TABLE ids (id INT) WITH ('connector' = 'datagen',"
                + " 'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '2',"
                + " 'number-of-rows' = '2', 'scan.parallelism' = '1')";
        run(
                "CREATE TABLE t (id INT, twice INT) WITH ('generated.twice' = 'id * 2', 'delta.appendOnly' = 'true')",
                "CREATE TABLE u AS SELECT 3 AS id",
                source,
                "COMPILE PLAN '" + plan + "' FOR INSERT INTO t " + hint + " (id)"
                        + " SELECT id FROM ids UNION ALL SELECT id FROM u");

        sql = session();
        run(source, "EXECUTE PLAN '" + plan + "'");

        assertThat(Kernel.read(table)).containsExactlyInAnyOrder(row(1, 2), row(2, 4), row(3, 6));
        assertThat(Files.readString(plan)).doesNotContain(warehouse.toString());
        sql = session("table.plan.restore.catalog-objects", "IDENTIFIER");
        run(source, "EXECUTE PLAN '" + plan + "'");
        assertThat(Kernel.read(table)).hasSize(6);
        sql = session("table.plan.restore.catalog-objects", "ALL_ENFORCED");
        run(source);
        refused("EXECUTE PLAN '" + plan + "'", "lake.default.t", "'table.plan.restore.catalog-objects'");
    }

    @Test
    void aReplaceIsNotCompiledIntoAPlanThatAppends() throws Exception {
        run("CREATE TABLE t (id INT)");

        assertThatThrownBy(() -> sql.compilePlanSql("REPLACE TABLE t WITH ('connector' = 'delta') AS SELECT 1 AS id"))
                .rootCause()
                .hasMessageContaining("would only append");
    }

    @Test
    void aTemporaryTableInTheCatalogsDatabaseKeepsItsConnectorWhenItsScansAreMerged() throws Exception {
        Path json = Files.writeString(folder.resolve("rows.json"), "{\"a\": 3, \"b\": 4}");
        run(
                "CREATE TABLE t AS SELECT 1 AS a, 2 AS b, 0 AS c",
                "CREATE TEMPORARY TABLE d (a INT, b INT, c INT)" + BY_PATH,
                "CREATE TEMPORARY TABLE f (a INT, b INT) WITH ('connector' = 'filesystem', 'format' = 'json',"
                        + " 'path' = '" + json + "')");

        assertThat(select("SELECT a FROM d UNION ALL SELECT b FROM d")).containsExactlyInAnyOrder(row(1), row(2));
        assertThat(select("SELECT a FROM f UNION ALL SELECT b FROM f")).containsExactlyInAnyOrder(row(3), row(4));
    }

    @Test
    void timeTravelHoldsUnderAnAliasAndInAView() throws Exception {
        createHistory("(id INT, ts TIMESTAMP_LTZ(3))");
        run(
                "CREATE TEMPORARY VIEW early AS SELECT id FROM " + FIRST,
                "CREATE TEMPORARY VIEW later AS SELECT o.id FROM " + SECOND + " AS o",
                "CREATE TEMPORARY VIEW nested AS SELECT id * 10 AS id FROM early");

        assertThat(select("SELECT o.id FROM " + FIRST + " AS o")).containsExactly(row(1));
        assertThat(select("SELECT id FROM early")).containsExactly(row(1));
        assertThat(select("SELECT id FROM later")).containsExactlyInAnyOrder(row(1), row(2));
        assertThat(select("SELECT id FROM nested UNION ALL SELECT o.id FROM " + SECOND + " o"
                        + " UNION ALL SELECT -id FROM early UNION ALL SELECT id * 100 FROM t"))
                .containsExactlyInAnyOrder(row(10), row(1), row(2), row(-1), row(100), row(200), row(300));
        assertThat(select("SELECT o.id, n.id FROM " + FIRST + " AS o JOIN t AS n ON o.id < n.id"))
                .containsExactlyInAnyOrder(row(1, 2), row(1, 3));

        run(
                "EXECUTE STATEMENT SET BEGIN INSERT INTO t (id) SELECT -o.id FROM " + FIRST + " AS o; END",
                "CREATE TABLE u AS SELECT o.id FROM " + SECOND + " AS o");
        assertThat(Kernel.read(table)).map(row -> row.get(0)).containsExactlyInAnyOrder(1, 2, 3, -1);
        assertThat(Kernel.read(table.resolveSibling("u"))).containsExactlyInAnyOrder(row(1), row(2));
    }

    @Test
    void eachAliasHasItsOwnTimeInTheSessionsZoneAlsoAfterAFailedQuery() throws Exception {
        createHistory("(id INT, ts TIMESTAMP_LTZ(3))");
        refused("SELECT o.missing FROM " + SECOND + " AS o", "missing");

        assertThat(select("SELECT o.id FROM " + FIRST + " AS o")).containsExactly(row(1));
        assertThat(select("SELECT a.id, b.id FROM " + FIRST + " AS a, " + SECOND + " AS b"))
                .containsExactlyInAnyOrder(row(1, 1), row(1, 2));
        sql.getConfig().set("table.local-time-zone", "Asia/Tokyo");
        String tokyo = "SELECT o.id FROM t FOR SYSTEM_TIME AS OF TIMESTAMP '2024-01-03 %s' AS o";
        assertThat(select(tokyo.formatted("09:00:00"))).containsExactlyInAnyOrder(row(1), row(2));
        assertThat(select(tokyo.formatted("08:59:59.999"))).containsExactly(row(1));
    }

    @Test
    void timeTravelThatFlinkWouldIgnoreIsRefused() throws Exception {
        createHistory("(id INT, ts TIMESTAMP_LTZ(3))");
        run("CREATE TEMPORARY TABLE p (id INT)" + BY_PATH, "CREATE TEMPORARY VIEW v AS SELECT id FROM t");
        String asOf = FIRST.substring(1);

        for (String from : List.of("v", "p")) {
            refused("SELECT id FROM " + from + asOf, "timestampAsOf");
            refused("SELECT id FROM " + from + asOf + " AS o", "timestampAsOf");
        }
        assertThat(select("SELECT o.id FROM " + FIRST + " AS o")).containsExactly(row(1));
    }

    @ParameterizedTest
    @ValueSource(strings = {"batch", "streaming"})
    void timeTravelOnAViewThatIsAlreadyPlannedIsRefused(String mode) throws Exception {
        createHistory("(id INT, ts TIMESTAMP_LTZ(3))");
        sql = session(MODE, mode);
        sql.createTemporaryView("v", sql.sqlQuery("SELECT id FROM t"));
        sql.createTemporaryView("past", sql.sqlQuery("SELECT id FROM " + SECOND));
        sql.createTemporaryView("versions", sql.sqlQuery("SELECT version FROM `t$history`"));
        String asOf = FIRST.substring(1);
        String onView = "SELECT id FROM v" + asOf;

        for (String statement : List.of(
                onView,
                onView + " AS o",
                "SELECT id FROM past" + asOf,
                "SELECT version FROM versions" + asOf,
                "SELECT id FROM t WHERE id > 0 AND id IN (" + onView + ")",
                "SELECT (SELECT MAX(id) FROM v" + asOf + ")",
                "SELECT id FROM t WHERE (SELECT MAX(id) FROM v" + asOf + ") IN (SELECT id FROM t)",
                "EXECUTE STATEMENT SET BEGIN INSERT INTO t (id) SELECT id FROM v; INSERT INTO t (id) " + onView
                        + "; END")) {
            refused(statement, "lake.default.t", "timestampAsOf");
        }
        assertThat(select("SELECT id FROM past UNION ALL SELECT -id FROM v"))
                .containsExactlyInAnyOrder(row(1), row(2), row(-1), row(-2), row(-3));
    }

    @Test
    void timeTravelIsNotTakenForATemporalJoin() throws Exception {
        String columns = "(id INT, ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts, PRIMARY KEY (id) NOT ENFORCED)";
        createHistory(columns + " WITH ('auto-compaction' = 'false')");
        run("CREATE TEMPORARY TABLE p " + columns + BY_PATH, "CREATE TEMPORARY VIEW v AS SELECT * FROM t");

        for (String name : List.of("v", "p")) {
            String past = name + FIRST.substring(1) + " AS o";
            for (String from : List.of(past, "p JOIN " + past + " ON p.id = o.id", past + ", t")) {
                refused("SELECT o.id FROM " + from, "timestampAsOf");
            }
        }
        assertThat(select("SELECT r.id FROM t AS l JOIN v FOR SYSTEM_TIME AS OF l.ts AS r ON l.id = r.id"))
                .containsExactlyInAnyOrder(row(1), row(2), row(3));
        assertThat(select("SELECT r.id FROM t AS l JOIN p FOR SYSTEM_TIME AS OF l.ts AS r ON l.id = r.id"))
                .containsExactlyInAnyOrder(row(1), row(2), row(3));
    }

    @Test
    void aTemporalJoinIsNotTakenForTimeTravel() throws Exception {
        createHistory("(id INT, ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts - INTERVAL '1' HOUR,"
                + " PRIMARY KEY (id) NOT ENFORCED) WITH ('auto-compaction' = 'false')");
        String join = "SELECT l.id, r.id FROM t AS l JOIN t FOR SYSTEM_TIME AS OF l.ts AS r ON l.id = r.id";

        assertThat(select("SELECT o.id FROM " + FIRST + " AS o")).containsExactly(row(1));
        assertThat(select(join)).containsExactlyInAnyOrder(row(1, 1), row(2, 2), row(3, 3));
        assertThat(select(join + " UNION ALL SELECT id, 0 FROM " + FIRST + " AS o"))
                .containsExactlyInAnyOrder(row(1, 1), row(2, 2), row(3, 3), row(1, 0));
    }
}
