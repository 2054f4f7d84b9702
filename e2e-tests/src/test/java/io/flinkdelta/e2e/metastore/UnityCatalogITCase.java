package io.flinkdelta.e2e.metastore;

import static io.flinkdelta.e2e.support.Rows.row;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.delta.kernel.Snapshot;
import io.flinkdelta.Json;
import io.flinkdelta.e2e.ShadedJarITCase;
import io.flinkdelta.e2e.metastore.Gate.Fate;
import io.flinkdelta.e2e.support.Cluster;
import io.flinkdelta.e2e.support.Kernel;
import io.flinkdelta.e2e.support.Log;
import io.flinkdelta.e2e.support.Manual;
import io.flinkdelta.e2e.support.Processes;
import io.flinkdelta.e2e.support.Unity;
import io.flinkdelta.metadata.TableState;
import io.flinkdelta.table.metastore.Metastore;
import io.flinkdelta.table.metastore.MetastoreOptions;
import io.flinkdelta.table.metastore.TableEntry;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.Test;

/** The catalog on a real Unity Catalog server. A table without a path is a catalog-managed one. */
class UnityCatalogITCase extends RemoteCatalogContract {
    private Unity unity;

    @Override
    int serverPort() {
        try {
            unity = unity == null ? Unity.newCatalog("file://" + lake) : unity;
        } catch (Exception e) {
            ExceptionUtils.rethrow(e);
        }
        return unity.port();
    }

    @Override
    Map<String, String> optionsFor(int port) {
        return Map.of(
                "catalog-type",
                "unity",
                "uri",
                "http://127.0.0.1:" + port,
                "warehouse",
                unity.catalog(),
                "token",
                TOKEN);
    }

    @Override
    String createRequest() {
        return "last-commit-timestamp-ms";
    }

    @Override
    String dropRequest() {
        return "DELETE ";
    }

    @Override
    String listRequest() {
        return "/tables?";
    }

    @Override
    List<String> registered() throws Exception {
        return unity.get("tables?catalog_name=" + unity.catalog() + "&schema_name=" + database)
                .path("tables")
                .valueStream()
                .map(entry -> entry.get("name").asText())
                .toList();
    }

    @Override
    Snapshot kernelSnapshot(String name) throws Exception {
        return unity.snapshot(database, name);
    }

    @Override
    boolean allowsMaintenance() {
        return false;
    }

    private ObjectNode named(String name) {
        return Json.object()
                .put("catalog_name", unity.catalog())
                .put("schema_name", database)
                .put("name", name);
    }

    /** Makes an entry by the general API, as Unity's own command line does. */
    private void register(String name, String type, String format, String location) throws Exception {
        ObjectNode entry = named(name).put("table_type", type).put("data_source_format", format);
        entry.put("storage_location", location).put("view_definition", type.equals("VIEW") ? "SELECT 1" : null);
        entry.putArray("columns");
        unity.post("tables", entry);
    }

    private JsonNode copyOf(String name) throws Exception {
        return unity.load(database, name).get("metadata");
    }

    @Test
    void otherFormatsViewsAndVolumesAreNeitherShownNorTouched() throws Exception {
        run("CREATE TABLE ours WITH ('path' = '$path') AS SELECT 1 AS id");
        register("theirs", "EXTERNAL", "DELTA", "file://" + table + "/");
        register("plain", "EXTERNAL", "PARQUET", "file://" + table);
        register("seen", "VIEW", "DELTA", null);
        unity.post("volumes", named("files").put("volume_type", "MANAGED"));
        assertThat(show("SHOW TABLES")).containsExactly("ours", "theirs");
        assertThat(show("SELECT id FROM theirs")).containsExactly(1);
        assertThat(copyOf("theirs").at("/columns/fields")).isEmpty();

        for (String name : List.of("plain", "seen")) {
            run("DROP TABLE IF EXISTS " + name, "DROP VIEW IF EXISTS " + name);
            refused("SELECT * FROM " + name, "not found");
            refused("ALTER TABLE ours RENAME TO " + name, "already exists");
            refused("CREATE TABLE IF NOT EXISTS " + name + " (id INT)", "another format");
            refused(
                    "CREATE OR REPLACE TABLE " + name + " WITH ('path' = '$path/x') AS SELECT 1 AS id",
                    "another format");
        }
        run("USE `default`");
        refused("DROP DATABASE " + database + " CASCADE", "[files, plain, seen]");
        assertThat(registered()).hasSize(4);
        assertThat(Kernel.read(table)).containsExactly(row(1));
    }

    @Test
    void aNameStaysTextAndKeepsItsLetterCase() throws Exception {
        run("CREATE TABLE Orders (Id INT)", "CREATE TABLE t (id INT)");
        assertThat(show("SHOW TABLES")).containsExactly("Orders", "t");
        assertThat(show("DESCRIBE Orders")).containsExactly("Id");
        for (String name : List.of("..", "t/", "./t", "t?x=1", "t#x", "t;x", "%74", "t ", "t&a", "żółw")) {
            run("DROP TABLE IF EXISTS `" + name + "`");
            refused("CREATE TABLE `" + name + "` (id INT)", "'" + name + "' cannot be registered");
        }
        run("DROP DATABASE IF EXISTS `" + database + "?force=true`");
        assertThat(registered()).containsExactly("Orders", "t");
        refused("CREATE VIEW v AS SELECT 1", "TEMPORARY VIEW");
        assertFails(() -> createCatalog(Cluster.sql(), options("warehouse", "none&such")), "no catalog 'none&such'");
    }

    @Test
    void theServersCopyOfTheMetadataFollowsTheLog() throws Exception {
        for (String name : List.of("managed", "outside")) {
            String path = name.equals("managed") ? "" : ", 'path' = '$path'";
            run(
                    "CREATE TABLE " + name
                            + " (id INT, m MAP<STRING, ARRAY<ROW<keyType DECIMAL(9, 2)>>>, p INT, computed AS '"
                            + "x".repeat(300) + "') COMMENT 'old' PARTITIONED BY (p)"
                            + " WITH ('delta.checkpointInterval' = '7'" + path + ")",
                    "ALTER TABLE " + name + " ADD `at` TIMESTAMP(6) COMMENT 'when'",
                    "ALTER TABLE " + name + " SET ('delta.enableChangeDataFeed' = 'true', 'comment' = 'new')",
                    "ALTER TABLE " + name + " RESET ('delta.checkpointInterval')");
            JsonNode copy = copyOf(name);
            assertThat(copy.at("/columns/fields/1/type/value-type/element-type/fields/0/name")
                            .asText())
                    .isEqualTo("keyType");
            assertThat(copy.at("/columns/fields/3/metadata/comment").asText()).isEqualTo("when");
            assertThat(copy.get("partition-columns")).hasToString("[\"p\"]");
            assertThat(copy.get("last-commit-version").asInt()).isEqualTo(3);
            assertThat(copy.get("properties").toString())
                    .contains("\"delta.enableChangeDataFeed\":\"true\"", "delta.feature.timestampNtz")
                    .doesNotContain("checkpointInterval");
            assertThat(unity.get("tables/" + unity.catalog() + "." + database + "." + name)
                            .get("comment")
                            .asText())
                    .isEqualTo("new");

            run("REPLACE TABLE " + name + " AS SELECT 'a' AS s");
            assertThat(show("SELECT s FROM " + name)).containsExactly("a");
            assertThat(kernelRows(name)).containsExactly(row("a"));
            copy = copyOf(name);
            assertThat(copy.at("/columns/fields").findValuesAsText("name")).containsExactly("s");
            assertThat(copy.path("partition-columns")).isEmpty();
            run("DESCRIBE " + name);
            assertThat(copyOf(name)).isEqualTo(copy);
        }
        refused("ALTER TABLE managed SET ('delta.enableDeletionVectors' = 'false')", "delta.enableDeletionVectors");
        refused("CREATE TABLE u (id INT) WITH ('delta.checkpointPolicy' = 'classic')", "requires 'v2'");
        run("CALL sys.compact('outside')", "CALL sys.vacuum('outside')");
    }

    @Test
    void aManagedTableWithoutTheFeatureCommitsThroughItsStore() throws Exception {
        JsonNode reserved = unity.post("staging-tables", named("t"));
        String location = reserved.get("staging_location").asText();
        run("CREATE TEMPORARY TABLE by_path (id INT) WITH ('connector' = 'delta', 'path' = '" + location + "')");
        run("INSERT INTO by_path VALUES (1)");
        ObjectNode entry = named("t").put("table_type", "MANAGED").put("data_source_format", "DELTA");
        entry.put("storage_location", location).putArray("columns");
        entry.putObject("properties")
                .put("io.unitycatalog.tableId", reserved.get("id").asText());
        unity.post("tables", entry);

        run("INSERT INTO t VALUES (2)", "CALL sys.compact('t')");

        assertThat(show("SELECT id FROM t")).containsExactlyInAnyOrder(1, 2);
        assertThat(Kernel.files(locationOf("t"))).hasSize(1);
        assertThat(Kernel.read(locationOf("t"))).containsExactlyInAnyOrder(row(1), row(2));
    }

    @Test
    void whatTheServerDerivesFromTheProtocolOutlivesTheSamePropertyInTheLog() throws Exception {
        run("CREATE TABLE t (id INT)");
        Path first = new Log(locationOf("t")).file(0, "json");
        String properties = "\"configuration\":{";
        Files.writeString(
                first,
                Files.readString(first)
                        .replace(properties, properties + "\"delta.feature.catalogManaged\":\"supported\","));
        assertThat(first).content().contains("delta.feature.catalogManaged");

        run("REPLACE TABLE t AS SELECT 1 AS id");

        assertThat(copyOf("t").get("properties").has("delta.feature.catalogManaged"))
                .isTrue();
        assertThat(kernelRows("t")).containsExactly(row(1));
    }

    @Test
    void aLookupJoinAndAClusteredTableWithMappedColumnsWorkThroughTheCatalog() throws Exception {
        run(
                "CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED, name STRING)"
                        + " WITH ('delta.columnMapping.mode' = 'name', 'delta.clusteringColumns' = 'name')",
                "INSERT INTO t VALUES (1, 'a'), (2, 'b')",
                "ALTER TABLE t RENAME name TO title",
                "CREATE TEMPORARY VIEW ids AS SELECT id, PROCTIME() AS seen FROM (VALUES (2), (3)) AS v(id)");
        assertThat(show("SELECT title FROM ids JOIN t FOR SYSTEM_TIME AS OF ids.seen ON ids.id = t.id"))
                .containsExactly("b");
        JsonNode copy = copyOf("t");
        assertThat(copy.at("/properties/clusteringColumns").asText())
                .contains(copy.at("/columns/fields/1/metadata")
                        .required("delta.columnMapping.physicalName")
                        .asText());
    }

    @Test
    void aRenameKeepsTheTableEvenIfItsReplyIsLost() throws Exception {
        run("CREATE TABLE t AS SELECT 1 AS id");
        AtomicBoolean lost = gate.atNext("/rename", () -> Fate.LOSES_ITS_REPLY);
        run("ALTER TABLE t RENAME TO u", "INSERT INTO u VALUES (2)");
        assertThat(lost).isTrue();
        assertThat(registered()).containsExactly("u");
        assertThat(kernelRows("u")).containsExactlyInAnyOrder(row(1), row(2));
    }

    /** A JobManager that takes over a job runs the creation of an atomic CREATE TABLE AS again. */
    @Test
    void aRepeatedCreationLeavesARenamedTableAlone() throws Exception {
        run("CREATE TABLE original (id INT) WITH ('path' = '$path')");
        Metastore metastore =
                MetastoreOptions.parse(options(), getClass().getClassLoader()).open();
        TableState declared = metastore
                .find(new ObjectPath(database, "original"))
                .orElseThrow()
                .open()
                .requireCurrent()
                .state();
        TableEntry place = metastore.placeFor(new ObjectPath(database, "t"), null);
        assertThat(metastore.create(place, declared)).isTrue();
        run("INSERT INTO t VALUES (1)", "ALTER TABLE t RENAME TO u", "CREATE TABLE t (other INT)");
        assertThat(metastore.create(place, declared)).isTrue();
        assertThat(kernelRows("u")).containsExactly(row(1));
    }

    @Test
    void theLoserOfANameRemovesItsOwnLog() throws Exception {
        gate.atNext(createRequest(), () -> {
            register("t", "EXTERNAL", "PARQUET", "file://" + table);
            return Fate.PASSES;
        });
        refused("CREATE TABLE IF NOT EXISTS t (id INT)", "another format");
        assertThat(logs()).isEmpty();
    }

    @Test
    void anEntryCannotSendTheCatalogsCredentialsToAHostOfItsChoice() throws Exception {
        // The endpoint keeps the requests on this machine, even if the guard fails.
        try (Gate store = new Gate(serverPort())) {
            AtomicBoolean reached = store.atNext("", () -> Fate.IS_LOST);
            String endpoint = "http://127.0.0.1:" + store.port();
            sql = enter(Cluster.sql(), options("azure.endpoint", endpoint, "azure.sas-token", "sig=" + SECRET));
            register("t", "EXTERNAL", "DELTA", "abfss://lake@stranger.dfs.core.windows.net/t");
            refused("SELECT * FROM t", "on the host 'stranger.dfs.core.windows.net'", "'trusted-hosts'");
            run("DROP TABLE t");
            assertThat(registered()).isEmpty();
            assertThat(reached).isFalse();
        }
    }

    @Test
    void moreTablesThanOnePageHasAreListed() throws Exception {
        for (int i = 0; i < 101; i++) {
            register("t" + i, "EXTERNAL", "DELTA", "file://" + table);
        }
        assertThat(show("SHOW TABLES")).hasSize(101);
    }

    @Test
    void theJarAloneIsEnough() throws Exception {
        run("CREATE TABLE t (id INT)");
        ShadedJarITCase.runSql(
                folder,
                createCatalogWith(options()),
                "USE lake." + database,
                "CREATE TABLE u (id INT)",
                "ALTER TABLE u ADD note STRING",
                "DROP TABLE t");
        assertThat(registered()).containsExactly("u");
        assertThat(kernelSnapshot("u").getSchema().fieldNames()).containsExactly("id", "note");
    }

    @Test
    void theManualsStatementsRun() throws Exception {
        sql = Cluster.sql();
        Path page = Processes.PROJECT.resolve("docs/unity.md");
        for (String block : Manual.blocks(page, "sql", folder)) {
            run(block.replace("https://unity.example.com", "http://127.0.0.1:" + unity.port())
                    .replace("'main'", "'" + unity.catalog() + "'")
                    .strip()
                    .split(";"));
        }
        assertThat(Kernel.read(unity.snapshot("sales", "colours"))).containsExactly(row(1, "green"));
    }
}
