package io.flinkdelta.e2e.changes;

import static io.flinkdelta.e2e.support.Rows.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.flinkdelta.changes.ChangeType;
import io.flinkdelta.e2e.support.CommitChanges;
import io.flinkdelta.e2e.support.DeltaRs;
import io.flinkdelta.e2e.support.DirectWriter;
import io.flinkdelta.e2e.support.Engines;
import io.flinkdelta.e2e.support.Kernel;
import io.flinkdelta.e2e.support.Rows;
import io.flinkdelta.e2e.support.SinceFlink;
import io.flinkdelta.e2e.support.Spark;
import io.flinkdelta.e2e.support.TableTest;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The changes of Spark's and delta-rs's commits lead from each version to the next, as Delta Kernel reads them. */
class ForeignChangesITCase extends TableTest {
    /** It swaps two keys, sets a row to what it is, moves one to another partition, deletes one and inserts one. */
    private static final String MERGE = """
            MERGE INTO $table t USING (
              SELECT * FROM VALUES (10, 11, 'p0'), (11, 10, 'p1'), (12, 12, 'p0'), (13, 13, 'p 2'), (14, NULL, NULL),
                (99, 99, NULL) AS s(old, id, p)) s ON t.id = s.old
            WHEN MATCHED AND s.id IS NULL THEN DELETE
            WHEN MATCHED THEN UPDATE SET id = s.id, p = s.p
            WHEN NOT MATCHED THEN INSERT (id, p, v) VALUES (s.id, s.p, 0)""";

    private void create(Map<String, String> properties) throws IOException {
        new DirectWriter(table, Rows.type("id BIGINT, p STRING, v INT"), properties, "p")
                .append(LongStream.range(0, 20)
                        .mapToObj(id -> row(id, "p" + id % 2, (int) id))
                        .toList());
    }

    private void spark(String... statements) throws Exception {
        for (String statement : statements) {
            Spark.sql(table, statement);
        }
    }

    private void assertAllVersionsFollow() throws IOException {
        List<List<Object>> before = List.of();
        for (long version : log.versions()) {
            List<List<Object>> after = Kernel.read(table, version);
            new CommitChanges(table, "id").assertLead(version, before, after);
            new CommitChanges(table).assertLead(version, before, after);
            before = after;
        }
    }

    private void assertSparkListsTheRecordedChanges() throws Exception {
        List<List<Object>> recorded = new ArrayList<>();
        for (long version : log.versions()) {
            for (CommitChanges.Change change : new CommitChanges(table).recorded(version)) {
                recorded.add(row(change.row(), ChangeType.of(change.kind()).text(), version));
            }
        }
        Engines.assertSameRows(
                "our list of changes",
                recorded,
                Spark.sql(
                        table,
                        "SELECT struct(id, p, v), _change_type, _commit_version FROM table_changes('$table', 0)"));
    }

    @Test
    void sparkWithChangeDataAndDeletionVectors() throws Exception {
        create(Map.of(
                "delta.enableChangeDataFeed", "true",
                "delta.enableDeletionVectors", "true",
                "delta.columnMapping.mode", "id"));
        spark("DELETE FROM $table WHERE id < 3", MERGE, "RESTORE $table TO VERSION AS OF 1");

        assertThat(log.actions(3, "cdc")).isNotEmpty();
        assertThat(log.actions(4, "remove")).anyMatch(remove -> remove.has("deletionVector"));
        assertAllVersionsFollow();
        assertSparkListsTheRecordedChanges();
    }

    @Test
    void sparkWithoutChangeData() throws Exception {
        create(Map.of("delta.enableDeletionVectors", "true"));
        spark(
                "UPDATE $table SET v = greatest(v, 2) WHERE id < 5",
                "REORG TABLE $table APPLY (PURGE)",
                "INSERT INTO $table REPLACE WHERE p = 'p0' VALUES (6, 'p0', 6), (8, 'p0', -8), (30, 'p0', 30)",
                "ALTER TABLE $table SET TBLPROPERTIES ('delta.enableDeletionVectors' = false)",
                MERGE);

        assertAllVersionsFollow();
    }

    @Test
    @SinceFlink("2.1")
    void aShallowCloneIsRewrittenWithAWiderTypeAndANewColumn() throws Exception {
        Path source = folder.resolve("source");
        Spark.sql(source, """
                CREATE TABLE $table USING delta TBLPROPERTIES ('delta.enableTypeWidening' = true) AS
                SELECT /*+ COALESCE(1) */ CAST(id AS INT) id, parse_json('{"a":' || id || '}') j FROM range(3)""");
        spark(
                "CREATE TABLE $table SHALLOW CLONE delta.`" + source + "`",
                "ALTER TABLE $table ALTER COLUMN id TYPE DECIMAL(20, 0)",
                "ALTER TABLE $table ADD COLUMN note STRING",
                "UPDATE $table SET note = 'new' WHERE id = 1");

        assertThat(new CommitChanges(table, "id").net(3))
                .hasToString("[-U[1, {\"a\":1}, null], +U[1, {\"a\":1}, new]]");
    }

    @Test
    void deltaRsMakesARowEqualToAnother() throws Exception {
        assumeTrue(DeltaRs.isInstalled());
        new DirectWriter(table, Rows.type("id BIGINT"), Map.of("delta.enableChangeDataFeed", "true"))
                .append(List.of(row(1L), row(2L)));

        DeltaRs.call("update", table, "id", "CAST(2 AS BIGINT)", "id > 0");

        assertThat(log.actions(2, "cdc")).isNotEmpty();
        assertThat(new CommitChanges(table).net(2)).hasToString("[-D[1], +I[2]]");
    }

    @ParameterizedTest(name = "with change data: {0}")
    @ValueSource(booleans = {false, true})
    void deltaRs(boolean withChangeData) throws Exception {
        assumeTrue(DeltaRs.isInstalled());
        create(Map.of("delta.enableChangeDataFeed", Boolean.toString(withChangeData)));
        DeltaRs.call("delete", table, "id < 3");
        DeltaRs.call("update", table, "v", "CAST(5 AS INT)", "id < 8");
        DeltaRs.call("update", table, "id", "id + 1", "id > 15");
        DeltaRs.call("merge", table, "id % 3 = 0");
        DeltaRs.call("replace_where", table, "id > 7 AND id < 14", "id <> 11");
        DeltaRs.call("optimize", table);
        DeltaRs.call("delete", table, "p = 'p1'");
        DeltaRs.call("overwrite", table, "id <> 10");
        DeltaRs.call("restore", table, "2");

        assertThat(log.actions("cdc").isEmpty()).isNotEqualTo(withChangeData);
        assertAllVersionsFollow();
        if (withChangeData) {
            assertSparkListsTheRecordedChanges();
        }
    }
}
