package io.flinkdelta.e2e.metastore;

import static io.flinkdelta.e2e.support.Rows.row;
import static org.assertj.core.api.Assertions.assertThat;

import io.flinkdelta.compat.FlinkLine;
import io.flinkdelta.e2e.support.FaultyStorage;
import io.flinkdelta.e2e.support.Kernel;
import io.flinkdelta.table.catalog.CatalogTables;
import io.flinkdelta.table.metastore.Metastore;
import io.flinkdelta.table.metastore.MetastoreOptions;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.catalog.ObjectPath;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The catalog of folders, and its views. */
class FolderCatalogITCase extends CatalogContract {
    @Override
    Map<String, String> typeOptions() {
        return Map.of("Catalog-Type", " Folder ");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void findingATableListsNeitherTheTablesNorTheDatabases(boolean objectStore) throws Exception {
        run("CREATE TABLE t (id INT)", "CREATE TABLE u (id INT)");
        CatalogTables tables = CatalogTables.takingOptions(options("warehouse", FaultyStorage.uri(lake)));
        List<Path> listed = new ArrayList<>();
        for (Path root : List.of(lake, lake.resolve(database), lake.resolve(database + "/t"))) {
            FaultyStorage.hook(root, call -> {
                if (call.step() == FaultyStorage.Step.LIST) {
                    listed.add(root.resolve(call.path()));
                }
            });
            if (objectStore) {
                FaultyStorage.watchRequests(root, request -> {});
            }
        }
        assertThat(tables.locate(new ObjectPath(database, "t"))).isPresent();
        assertThat(tables.locate(new ObjectPath(database, "T"))).isEmpty();
        assertThat(listed).isNotEmpty().allMatch(path -> path.endsWith("_delta_log"));
    }

    @Test
    void aLargeDatabaseIsNotListedForEachNewTableAndStillRefusesAnotherCase() throws Exception {
        for (int i = 0; i < 100; i++) {
            Files.createDirectory(lake.resolve(database + "/old" + i));
        }
        Metastore metastore = MetastoreOptions.parse(
                        options("warehouse", FaultyStorage.uri(lake)),
                        getClass().getClassLoader())
                .open();
        List<String> listed = new ArrayList<>();
        FaultyStorage.hook(lake, call -> {
            if (call.step() == FaultyStorage.Step.LIST) {
                listed.add(call.path());
            }
        });
        for (int i = 0; i < 100; i++) {
            Files.createDirectory(Path.of(metastore
                    .placeFor(new ObjectPath(database, "new" + i), null)
                    .location()
                    .path()));
        }
        assertThat(listed).hasSizeBetween(1, 10);
        for (String name : List.of("OLD7", "NEW7")) {
            assertFails(() -> metastore.placeFor(new ObjectPath(database, name), null), "differs only in case");
        }
    }

    @Test
    void aViewIsKeptForOtherSessionsUntilItIsDropped() throws Exception {
        String all = FlinkLine.isAtLeast("2.2") ? "*" : "id, `odd``one`";
        run(
                "CREATE TABLE t AS SELECT 1 AS id, ROW('it''s', 1.5) AS `odd``one`",
                "CREATE VIEW v (n, r) COMMENT 'żółw' AS SELECT " + all + " FROM t WHERE id > 0",
                "CREATE VIEW IF NOT EXISTS v AS SELECT 2",
                "CREATE VIEW w AS SELECT n * 10 AS n FROM v");
        sql = session();
        run("ALTER TABLE t ADD later INT", "USE `default`");
        assertThat(select("SELECT * FROM " + database + ".v"))
                .containsExactly(row(1, row("it's", new BigDecimal("1.5"))));
        run("USE " + database);
        assertThat(show("SELECT n FROM w")).containsExactly(10);
        assertThat(show("SHOW VIEWS")).containsExactly("v", "w");
        assertThat(show("SHOW TABLES")).containsExactly("t", "v", "w");
        assertThat(show("SHOW CREATE VIEW v").toString()).contains("żółw");

        run("ALTER VIEW w AS SELECT id + 1 AS m FROM t", "ALTER VIEW w RENAME TO x", "DROP VIEW v");
        assertThat(show("SELECT m FROM x")).containsExactly(2);
        assertThat(lake.resolve(database).toFile().list()).containsExactlyInAnyOrder("t", "x");
        run("DROP TABLE t", "USE `default`");
        refused("DROP DATABASE " + database, "not empty");
        run("DROP DATABASE " + database + " CASCADE");
        assertThat(lake).isEmptyDirectory();
    }

    @Test
    void aCascadeKeepsFilesBesideAViewAndATableWithinATable() throws Exception {
        run("CREATE TABLE t (id INT)", "CREATE VIEW v AS SELECT id FROM t");
        table = locationOf("t").resolve("backup");
        run("CREATE TEMPORARY TABLE b (id INT) WITH ('connector' = 'delta', 'path' = '$path')");
        run("INSERT INTO b VALUES (1)", "USE `default`");
        Path notes = Files.writeString(lake.resolve(database).resolve("v/notes.txt"), "keep");
        refused("DROP DATABASE " + database + " CASCADE", "[v]", "nothing was deleted");

        Files.delete(notes);
        refused("DROP DATABASE " + database + " CASCADE", "held other tables");
        assertThat(table.getParent().toFile().list()).containsExactly("backup");
        assertThat(Kernel.read(table)).containsExactly(row(1));
    }

    @Test
    void aViewAndATableNeverShareANameOrAStatement() throws Exception {
        run("CREATE TABLE t (id INT)", "CREATE VIEW v AS SELECT id FROM t");
        refused("CREATE VIEW t AS SELECT 1", "already exists");
        refused("CREATE VIEW T AS SELECT 1", "only in case");
        refused("CREATE TABLE v (id INT)", "already exists");
        refused("ALTER VIEW v RENAME TO t", "already exists");
        refused("CREATE OR REPLACE TABLE v AS SELECT 1 AS id", "exist");
        refused("DROP TABLE v", "does not exist");
        refused("DROP VIEW t", "does not exist");
        refused("SELECT * FROM `v$files`", "not found");
        refused("CALL sys.detail('v')", "has no table");
        refused("SELECT * FROM v FOR SYSTEM_TIME AS OF TIMESTAMP '2024-01-01 00:00:00'", "no history");
        refused("SELECT * FROM v FOR SYSTEM_TIME AS OF TIMESTAMP '2024-01-01 00:00:00' AS o", "no history");
        assertThat(show("SHOW VIEWS")).containsExactly("v");
        assertThat(logs()).containsExactly(locationOf("t"));
    }

    @Test
    void aViewKeepsItsTimeAttributesAndNoSecret() throws Exception {
        run(
                "CREATE TABLE t (ts TIMESTAMP(3), WATERMARK FOR ts AS ts)",
                "INSERT INTO t VALUES (TIMESTAMP '2024-01-01 00:00:00')",
                "CREATE VIEW v AS SELECT ts, PROCTIME() AS seen FROM t",
                "CREATE TABLE d AS SELECT ts FROM t");
        sql = session();
        assertThat(show("SELECT COUNT(*) FROM TABLE(TUMBLE(TABLE v, DESCRIPTOR(ts), INTERVAL '1' HOUR))"
                        + " GROUP BY window_start, window_end"))
                .containsExactly(1L);
        assertThat(sql.explainSql("SELECT * FROM v JOIN d FOR SYSTEM_TIME AS OF v.seen ON v.ts = d.ts"))
                .contains("LookupJoin");

        run("CREATE TEMPORARY TABLE s (id INT) WITH ('connector' = 'delta', 'path' = 's3://bucket/t',"
                + " 's3.endpoint' = 'http://127.0.0.1:1', 's3.access-key' = 'a', 's3.secret-key' = 'b')");
        refused("CREATE VIEW w AS SELECT * FROM s /*+ OPTIONS('s3.secret-key' = '" + SECRET + "') */", "must not keep");
        refused("CREATE VIEW w AS SELECT * FROM s /*+ OPTIONS(`s3.secret-key` = '" + SECRET + "') */", "must not keep");
        assertNoFileHasASecret();
    }
}
