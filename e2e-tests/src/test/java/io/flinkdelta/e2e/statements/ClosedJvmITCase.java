package io.flinkdelta.e2e.statements;

import static io.flinkdelta.e2e.support.Rows.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkdelta.e2e.support.CatalogTest;
import io.flinkdelta.e2e.support.Cluster;
import io.flinkdelta.e2e.support.DirectWriter;
import io.flinkdelta.e2e.support.Kernel;
import io.flinkdelta.e2e.support.Processes;
import io.flinkdelta.e2e.support.Rows;
import io.flinkdelta.e2e.support.Select;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.Test;

/** In a JVM that has not opened {@code java.lang}, the connector cannot see the planner's variables. */
class ClosedJvmITCase extends CatalogTest {
    @Test
    void queriesAndStatementsFindTheRightRowsOrAreRefused() throws Exception {
        new DirectWriter(table, Rows.type("id INT, p STRING"), Map.of(), "p")
                .append(List.of(row(1, "a"), row(2, "b"), row(3, "c"), row(4, "d"), row(5, "d")));
        Path plan = folder.resolve("plan.json");
        run(
                "CREATE TABLE picked (id INT)",
                "COMPILE PLAN '" + plan + "' FOR INSERT INTO picked SELECT id FROM t WHERE p IN ('a', 'b')");
        ProcessBuilder program = Processes.testJava(
                List.of("-XX:TieredStopAtLevel=1"), Program.class, warehouse.toString(), plan.toString());
        program.command().removeIf(word -> word.startsWith("--add-opens=java.base/java.lang"));

        Processes.run(program, 0);

        assertThat(Kernel.read(table)).containsExactlyInAnyOrder(row(4, "d"), row(50, "d"));
        assertThat(Kernel.read(table.resolveSibling("picked"))).containsExactlyInAnyOrder(row(1), row(2));
    }

    static final class Program {
        private Program() {}

        public static void main(String[] args) {
            Processes.exitAfter(() -> run(Path.of(args[0]), args[1]));
        }

        private static void run(Path warehouse, String plan) throws Exception {
            String catalog = "CREATE CATALOG lake WITH ('type' = 'delta-catalog', 'warehouse' = '$path')";
            Cluster.execute(Cluster.sql(), warehouse, catalog, "EXECUTE PLAN '" + plan + "'");
            TableEnvironment sql = Cluster.sql(MODE, "batch");
            Cluster.execute(
                    sql,
                    warehouse,
                    catalog,
                    "USE CATALOG lake",
                    "DELETE FROM t WHERE p = 'a'",
                    "ALTER TABLE t DROP PARTITION (p = 'b'), PARTITION (p = 'c')",
                    "UPDATE t SET id = id * 10 WHERE id = 5");

            for (String trimmed : List.of(
                    "p IN ('d ', 'e ')",
                    "p NOT IN ('d ', 'e ')",
                    "p BETWEEN 'd ' AND 'e '",
                    "p >= 'd ' OR p IS NULL",
                    "LOWER(p) IN ('d ', 'e ') AND id > 0")) {
                for (String statement : List.of("SELECT id FROM t WHERE ", "DELETE FROM t WHERE ")) {
                    assertThatThrownBy(() -> sql.executeSql(statement + trimmed), statement + trimmed)
                            .hasStackTraceContaining("drops trailing spaces");
                }
            }
            assertThat(Select.rows(sql, "SELECT id FROM t WHERE p = 'd ' OR id IN (1, 4)"))
                    .containsExactly(row(4));
            assertThat(Select.rows(sql, "SELECT id FROM t WHERE p IN ('d ', 'other')"))
                    .isEmpty();

            Cluster.execute(
                    sql,
                    warehouse,
                    "CREATE TEMPORARY TABLE t (id INT, twice AS id * 2, p STRING)"
                            + " WITH ('connector' = 'delta', 'path' = '$path/default/t')");

            assertThatThrownBy(() -> sql.executeSql("DELETE FROM t WHERE twice = 8"))
                    .hasStackTraceContaining("--add-opens");
            assertThatThrownBy(() -> sql.executeSql("ALTER TABLE t DROP PARTITION (p = 'd')"))
                    .hasStackTraceContaining("stands for a temporary table");
        }
    }
}
