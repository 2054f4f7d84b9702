package io.flinkdelta.e2e.interop;

import static io.flinkdelta.e2e.support.Rows.map;
import static io.flinkdelta.e2e.support.Rows.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.flinkdelta.e2e.support.CatalogTest;
import io.flinkdelta.e2e.support.Cluster;
import io.flinkdelta.e2e.support.Engines;
import io.flinkdelta.e2e.support.Job;
import io.flinkdelta.e2e.support.Kernel;
import io.flinkdelta.e2e.support.Log;
import io.flinkdelta.e2e.support.Maintenance;
import io.flinkdelta.e2e.support.Rows;
import io.flinkdelta.e2e.support.Select;
import io.flinkdelta.e2e.support.SinceFlink;
import io.flinkdelta.e2e.support.Spark;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** What we store of a table's schema and features leaves it usable by Spark, and by the readers that Spark serves. */
class SparkSchemasITCase extends CatalogTest {
    private static final String NESTED = "id INT, r ROW<x INT NOT NULL>, a ARRAY<ROW<x INT NOT NULL>>";
    private static final String POINT = """
            {"type":"udt","class":"example.PointUDT","pyClass":null,"sqlType":{"type":"struct","fields":[\
            {"name":"x","type":"integer","nullable":true,"metadata":{}}]}}""";

    @BeforeEach
    void useBatchMode() {
        sql = session(MODE, "batch");
    }

    private String schema() {
        return log.last("metaData").get("schemaString").asText();
    }

    private void editSchema(String from, String to) throws Exception {
        assertThat(schema()).contains(from);
        String edited = schema().replace(from, to);
        log.alter(metadata -> metadata.put("schemaString", edited));
    }

    private void writeNested() throws Exception {
        RowType type = Rows.type(NESTED);
        Cluster.write(sink(type), type, List.of(row(1, null, row(row(5))), row(2, row(6), null)));
    }

    private void assertSparkMaintainsIt() throws Exception {
        Spark.sql(table, "DELETE FROM $table WHERE id = 2");
        Spark.sql(table, "ALTER TABLE $table ADD COLUMN more INT");
        assertThat(Select.rows(sql, "SELECT id, a, more FROM t")).containsExactly(row(1, row(row(5)), null));
    }

    @Test
    void sparkMaintainsANewTableWithNestedNotNull() throws Exception {
        writeNested();
        assertSparkMaintainsIt();
    }

    /** Spark stores every field as optional, whatever the schema says. */
    @ParameterizedTest
    @MethodSource("notNullInside")
    void allEnginesReadWhatSparkRewritesOfAColumnWithNotNullInside(String column, Object value) throws Exception {
        RowType type = Rows.type("id INT, c " + column);
        Cluster.write(sink(type), type, List.of(row(1, value), row(2, value)));

        Spark.sql(table, "DELETE FROM $table WHERE id = 2");

        Engines.assertAllRead(table, List.of(row(1, value)));
    }

    static Stream<Arguments> notNullInside() {
        return Stream.of(
                Arguments.of("ROW<x INT NOT NULL> NOT NULL", row(5)),
                Arguments.of("ARRAY<INT NOT NULL>", row(5)),
                Arguments.of("MAP<INT, INT NOT NULL>", map(5, 6)));
    }

    @Test
    void filesHoldThePartitionColumnsWhereTheFeatureAsks() throws Exception {
        run("CREATE TABLE t (p INT, id INT) PARTITIONED BY (p)", "INSERT INTO t VALUES (7, 1)");
        run("ALTER TABLE t SET ('delta.enableMaterializePartitionColumnsFeature' = 'true')");
        run("ALTER TABLE t RESET ('delta.enableMaterializePartitionColumnsFeature')", "INSERT INTO t VALUES (7, 2)");
        assertThat(log.last("protocol").get("writerFeatures").toString()).contains("materializePartitionColumns");
        assertThat(rowsInNewestFile()).containsExactly(row(7, 2));

        Maintenance.compact(table);

        assertThat(rowsInNewestFile()).containsExactly(row(7, 1), row(7, 2));
        assertThat(Spark.sql(table, "SELECT * FROM $table")).containsExactlyInAnyOrder(row(7, 1), row(7, 2));
    }

    @Test
    void aRunningJobCommitsNoFileWithoutThemOnceTheFeatureIsAdded() throws Exception {
        try (Job job = start(1)) {
            commit(job, 0, 1);
            run("ALTER TABLE t SET ('delta.enableMaterializePartitionColumnsFeature' = 'true')");
            feed.add(1, 2);
            job.checkpoint();

            assertThatThrownBy(job::awaitEnd).hasStackTraceContaining("materializePartitionColumns was added");
        }
        assertThat(log.actions("add")).hasSize(1);
    }

    private List<List<Object>> rowsInNewestFile() throws Exception {
        return Kernel.readParquet(table.resolve(log.last("add").get("path").asText()), table);
    }

    @Test
    void modifyLiftsTheNestedNotNullThatAnEarlierReleaseStored() throws Exception {
        run("CREATE TABLE t (" + NESTED.replace(" NOT NULL", "") + ")");
        editSchema("\"x\",\"type\":\"integer\",\"nullable\":true", "\"x\",\"type\":\"integer\",\"nullable\":false");
        writeNested();

        run("ALTER TABLE t MODIFY (r ROW<x INT>, a ARRAY<ROW<x INT>>)");

        assertSparkMaintainsIt();
    }

    @Test
    @SinceFlink("2.2")
    void theCatalogKeepsTheNotNullThatTheLogCannotHold() throws Exception {
        run("CREATE TABLE t (" + NESTED + ")", "ALTER TABLE t ADD s ROW<y INT NOT NULL>");

        assertThat(schema()).doesNotContain("\"nullable\":false");
        assertThat(sql.from("t").getResolvedSchema().toPhysicalRowDataType())
                .hasToString("ROW<`id` INT, `r` ROW<`x` INT NOT NULL>, `a` ARRAY<ROW<`x` INT NOT NULL>>,"
                        + " `s` ROW<`y` INT NOT NULL>> NOT NULL");
    }

    @Test
    void aUserDefinedTypeKeepsItsJsonThroughChangesOfTheSchema() throws Exception {
        run("CREATE TABLE t (p ROW<x INT>, r ROW<many ARRAY<ROW<x INT>>>)");
        editSchema(Log.parse(POINT).get("sqlType").toString(), POINT);
        RowType wider = Rows.type("p ROW<x INT>, r ROW<many ARRAY<ROW<x INT>>, y INT>, z INT");

        Cluster.write(sink(wider).withMergeSchema(true), wider, List.of(row(row(1), row(row(row(2)), 3), 4)));
        run("ALTER TABLE t ADD first_one INT FIRST");

        JsonNode fields = Log.parse(schema()).get("fields");
        assertThat(fields.get(1))
                .hasToString("{\"name\":\"p\",\"type\":" + POINT + ",\"nullable\":true,\"metadata\":{}}");
        assertThat(fields.at("/2/type/fields/0/type/elementType")).hasToString(POINT);
        assertThat(Select.rows(sql, "SELECT p.x, z FROM t")).containsExactly(row(1, 4));
        RowType inside = Rows.type("p ROW<x INT, y INT>");
        assertThatThrownBy(() -> sink(inside).withMergeSchema(true).build())
                .hasMessageContainingAll("'p'", "user-defined type");
    }

    @ParameterizedTest
    @CsvSource({"delta.compatibility.symlinkFormatManifest.enabled, true", "delta.universalFormat.enabledFormats, hudi"
    })
    void readersOfDerivedMetadataRuleOutDeletionVectorsAndVacuum(String property, String value) throws Exception {
        run("CREATE TABLE t (id INT NOT NULL) WITH ('delta.enableDeletionVectors' = 'true')");
        log.alter(metadata -> metadata.withObjectProperty("configuration").put(property, value));

        assertThatThrownBy(() -> sink(Rows.type("id INT")).withPrimaryKey("id").build())
                .hasMessageContainingAll(property, "deleted rows");
        run("ALTER TABLE t SET ('delta.enableDeletionVectors' = 'false')", "INSERT INTO t VALUES (1)");
        long version = log.latest();
        assertThatThrownBy(() -> run("ALTER TABLE t SET ('delta.enableDeletionVectors' = 'true')"))
                .hasStackTraceContaining("cannot have deletion vectors while '" + property);
        assertThatThrownBy(() -> run("CALL sys.vacuum('t')"))
                .hasStackTraceContaining("cannot be vacuumed here while '" + property);
        assertThat(log.latest()).isEqualTo(version);
    }
}
