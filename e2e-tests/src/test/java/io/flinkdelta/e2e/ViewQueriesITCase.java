package io.flinkdelta.e2e;

import static io.flinkdelta.e2e.support.Rows.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.flinkdelta.compat.FlinkLine;
import io.flinkdelta.e2e.support.CatalogTest;
import org.apache.flink.FlinkVersion;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each line of Flink writes a view's query in its own way. A stored view must give the same rows later, or be refused. */
class ViewQueriesITCase extends CatalogTest {
    @BeforeEach
    void useBatchMode() {
        sql = session(MODE, "batch");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT * FROM t",
                "SELECT DISTINCT * FROM t",
                "SELECT /*+ BROADCAST(t) */ * FROM t",
                "SELECT t.* FROM t",
                "SELECT a, b FROM (SELECT * FROM t) AS u (a, b)",
                "SELECT * FROM (SELECT * FROM t) UNION SELECT a, b FROM t",
                "WITH u AS (SELECT * FROM t) SELECT * FROM u"
            })
    void aStarInAViewKeepsItsColumnsOrIsRefused(String query) throws Exception {
        run("CREATE TABLE t AS SELECT 1 AS a, 2 AS b");

        if (FlinkLine.isAtLeast("2.2")) {
            run("CREATE VIEW v AS " + query, "ALTER TABLE t MODIFY b INT FIRST", "ALTER TABLE t ADD c INT");
            assertThat(select("SELECT a, b FROM v")).containsExactly(row(1, 2));
        } else {
            refused("CREATE VIEW v AS " + query, "its query selects all columns");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"TABLE t", "SELECT a, b FROM t UNION TABLE t"})
    void aWholeTableInAViewKeepsItsColumnsOrIsRefused(String query) throws Exception {
        run("CREATE TABLE t AS SELECT 1 AS a, 2 AS b");

        Throwable refusal = catchThrowable(() -> run("CREATE VIEW v AS " + query));

        if (refusal == null) {
            run("ALTER TABLE t MODIFY b INT FIRST");
            assertThat(select("SELECT a, b FROM v")).containsExactly(row(1, 2));
        } else {
            assertThat(refusal).hasStackTraceContaining("its query selects all columns");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT a, b FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY a ORDER BY b) AS n FROM t) WHERE n = 1",
                "SELECT a, b FROM t WHERE EXISTS (SELECT * FROM t AS u WHERE u.a = t.a)",
                "SELECT a, b FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' HOUR))",
                "SELECT a, b FROM (SELECT a, b FROM t ORDER BY a LIMIT 3)"
            })
    void aViewThatNamesItsColumnsKeepsThem(String query) throws Exception {
        run("CREATE TABLE t AS SELECT 1 AS a, 2 AS b, TIMESTAMP '2024-02-29 10:00:00.123' AS ts");

        run("CREATE VIEW v AS " + query, "ALTER TABLE t MODIFY b INT FIRST", "ALTER TABLE t ADD c INT");

        assertThat(select("SELECT * FROM v")).containsExactly(row(1, 2));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT a FROM t ORDER BY a LIMIT 3",
                "SELECT a FROM t LIMIT 3",
                "WITH u AS (SELECT a FROM t) SELECT a FROM u ORDER BY a LIMIT 3",
                "SELECT a FROM t UNION SELECT a FROM t ORDER BY a LIMIT 3"
            })
    void aViewThatEndsInALimitIsReadableOrRefused(String query) throws Exception {
        run("CREATE TABLE t AS SELECT 1 AS a");

        Throwable refusal = catchThrowable(() -> run("CREATE VIEW v AS " + query));

        if (refusal == null) {
            assertThat(select("SELECT a FROM v")).containsExactly(row(1));
        } else {
            assertThat(FlinkVersion.current()).hasToString("2.2");
            assertThat(refusal).hasStackTraceContaining("ends in ORDER BY or LIMIT");
        }
    }

    @Test
    void aViewMayCountMultiplyAndQuoteAStar() throws Exception {
        run("CREATE TABLE t AS SELECT 2 AS a, 3 AS `b.*`");

        run("CREATE VIEW v AS SELECT a, a * `b.*` AS p, 'SELECT *' AS s, COUNT(*) AS n FROM t GROUP BY a, `b.*`");

        assertThat(select("SELECT * FROM v")).containsExactly(row(2, 6, "SELECT *", 1L));
    }
}
