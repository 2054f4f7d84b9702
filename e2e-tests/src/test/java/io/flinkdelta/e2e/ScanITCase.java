package io.flinkdelta.e2e;

import static io.flinkdelta.e2e.support.Rows.map;
import static io.flinkdelta.e2e.support.Rows.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.flinkdelta.Json;
import io.flinkdelta.action.AddFile;
import io.flinkdelta.commit.TableHandle;
import io.flinkdelta.e2e.support.Cluster;
import io.flinkdelta.e2e.support.Footers;
import io.flinkdelta.e2e.support.RandomData;
import io.flinkdelta.e2e.support.Rows;
import io.flinkdelta.e2e.support.TableTest;
import io.flinkdelta.parquet.JsonRowReader;
import io.flinkdelta.row.ColumnRow;
import io.flinkdelta.scan.FilePart;
import io.flinkdelta.scan.FileScan;
import io.flinkdelta.scan.ScanColumns;
import io.flinkdelta.scan.ScannedRows;
import io.flinkdelta.scan.TableFiles;
import io.flinkdelta.scan.TableScan;
import io.flinkdelta.schema.FlinkTypes;
import io.flinkdelta.schema.SchemaJson;
import io.flinkdelta.schema.Variants;
import io.flinkdelta.storage.TablePath;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.channels.SeekableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.parquet.column.ParquetProperties.WriterVersion;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.example.data.simple.NanoTime;
import org.apache.parquet.example.data.simple.SimpleGroup;
import org.apache.parquet.hadoop.ParquetReader;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.hadoop.example.GroupReadSupport;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.io.LocalOutputFile;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.MessageTypeParser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.roaringbitmap.RoaringBitmap;

/** The scan and the reader of log checkpoints, on files that parquet-java wrote in other engines' layouts and encodings. */
class ScanITCase extends TableTest {
    private static final List<CompressionCodecName> CODECS = Stream.of(
                    "UNCOMPRESSED", "SNAPPY", "GZIP", "ZSTD", "LZ4_RAW")
            .map(CompressionCodecName::valueOf)
            .toList();

    private RowType type;

    private TableScan scan(RowType columns) {
        type = columns;
        String schema = SchemaJson.write(FlinkTypes.toDelta(columns));
        TablePath path = TablePath.parse(table.toString());
        return new TableScan(
                new TableFiles(TableHandle.open(path), ZoneOffset.UTC), new ScanColumns(schema, Set.of(), false));
    }

    private AddFile file() {
        return AddFile.of(folder.resolve("a file.parquet").toUri().toString(), Map.of(), 0, "{}");
    }

    /** The rows by their positions. */
    private SortedMap<Long, List<Object>> read(FileScan file) throws IOException {
        SortedMap<Long, List<Object>> rows = new TreeMap<>();
        try (file) {
            for (ScannedRows batch = file.next(); batch != null; batch = file.next()) {
                IntFunction<RowData> view = ColumnRow.over(batch.rows(), type);
                for (int i = 0; i < batch.rows().size(); i++) {
                    assertThat(rows.put(batch.position(i), Rows.fromRowData(type, view.apply(i))))
                            .isNull();
                }
            }
        }
        return rows;
    }

    private Collection<List<Object>> read(String columns) throws IOException {
        return read(scan(Rows.type(columns)).open(FilePart.allOf(file()))).values();
    }

    private List<String> asJson(String... columns) throws IOException {
        List<String> rows = new ArrayList<>();
        try (SeekableByteChannel file = Files.newByteChannel(folder.resolve("a file.parquet"))) {
            JsonRowReader reader = new JsonRowReader(file, Set.of(columns));
            for (JsonNode row = reader.next(); row != null; row = reader.next()) {
                rows.add(Json.write(row));
            }
        }
        return rows;
    }

    private ExampleParquetWriter.Builder writer(MessageType schema) {
        return ExampleParquetWriter.builder(new LocalOutputFile(folder.resolve("a file.parquet")))
                .withType(schema);
    }

    @SafeVarargs
    private void write(String fields, Consumer<Group>... rows) throws IOException {
        MessageType schema = MessageTypeParser.parseMessageType("message m {" + fields + "}");
        try (ParquetWriter<Group> out = writer(schema).build()) {
            for (Consumer<Group> fill : rows) {
                Group row = new SimpleGroup(schema);
                fill.accept(row);
                out.write(row);
            }
        }
    }

    static IntStream seeds() {
        return IntStream.range(0, 20);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void randomRowsSurviveEveryEncodingAndAnyWayToShareOutAFile(int seed) throws Exception {
        RandomData data = new RandomData(seed);
        RowType columns = Rows.type(data.columns(3) + ", last " + (seed % 2 == 0 ? "STRING" : "BIGINT"));
        List<List<Object>> rows = data.rows(columns, 3000);
        Cluster.write(sink(columns), columns, rows);
        String ours = log.last("add").get("path").asText();
        TableScan scan = scan(columns);
        assertThat(List.copyOf(read(scan.open(FilePart.allOf(AddFile.of(ours, Map.of(), 0, "{}"))))
                        .values()))
                .isEqualTo(rows);

        transcode(table.resolve(ours), seed);
        Random random = new Random(seed);
        RoaringBitmap deleted =
                RoaringBitmap.bitmapOf(random.ints(seed * 100L, 0, rows.size()).toArray());
        random.ints(seed % 4, 0, rows.size())
                .forEach(from -> deleted.add(from, Math.min(rows.size(), from + random.nextLong(200, 900))));
        if (seed % 3 == 1) {
            Footers.dropIndexes(folder.resolve("a file.parquet"));
        }
        long middle = random.nextLong(Files.size(folder.resolve("a file.parquet")));
        int first = random.nextInt(1000);
        SortedMap<Long, List<Object>> found = read(scan.open(new FilePart(file(), 0, middle, first), deleted));
        read(scan.open(new FilePart(file(), middle, Long.MAX_VALUE, first), deleted))
                .forEach((position, row) -> assertThat(found.put(position, row)).isNull());

        assertThat(found)
                .isEqualTo(IntStream.range(first, rows.size())
                        .filter(position -> !deleted.contains(position))
                        .boxed()
                        .collect(Collectors.toMap(Integer::longValue, rows::get)));
    }

    private void transcode(Path source, int seed) throws IOException {
        try (ParquetReader<Group> in = ParquetReader.builder(
                        new GroupReadSupport(), new org.apache.hadoop.fs.Path(source.toUri()))
                .build()) {
            Group row = in.read();
            try (ParquetWriter<Group> out = writer((MessageType) row.getType())
                    .withWriterVersion(WriterVersion.values()[seed % 2])
                    .withCompressionCodec(CODECS.get(seed % CODECS.size()))
                    .withDictionaryEncoding(seed % 3 > 0)
                    .withByteStreamSplitEncoding(seed % 4 == 0)
                    .withDictionaryPageSize(2000)
                    .withPageSize(1000)
                    .withRowGroupRowCountLimit(seed % 7 == 0 ? 3000 : 700)
                    .build()) {
                for (; row != null; row = in.read()) {
                    out.write(row);
                }
            }
        }
    }

    @Test
    void listsAndMapsOfOldWritersAreRead() throws Exception {
        write(
                """
                repeated int32 bare;
                optional group two (LIST) { repeated int32 array; }
                optional group avro (LIST) { repeated group array { required int32 x; } }
                optional group thrift (LIST) { repeated group thrift_tuple { required int32 x; } }
                optional group hive (LIST) { repeated group bag { optional int32 array_element; } }
                optional group deep (LIST) { repeated group array (LIST) { repeated int32 array; } }
                optional group m (MAP_KEY_VALUE) { repeated group map { required int32 k; optional int32 v; } }
                """,
                row -> {
                    row.append("bare", 1).append("bare", 2);
                    row.addGroup("two").append("array", 3).append("array", 4);
                    row.addGroup("avro").addGroup(0).append("x", 5);
                    row.addGroup("thrift").addGroup(0).append("x", 6);
                    row.addGroup("hive").addGroup(0);
                    row.addGroup("deep").addGroup(0).append("array", 7).append("array", 8);
                    row.addGroup("m").addGroup(0).append("k", 9).append("v", 10);
                },
                row -> row.addGroup("two"));

        assertThat(read("bare ARRAY<INT>, two ARRAY<INT>, avro ARRAY<ROW<x INT>>, thrift ARRAY<ROW<x INT>>,"
                        + " hive ARRAY<INT>, deep ARRAY<ARRAY<INT>>, m MAP<INT, INT>"))
                .containsExactly(
                        row(
                                row(1, 2),
                                row(3, 4),
                                row(row(5)),
                                row(row(6)),
                                row((Object) null),
                                row(row(7, 8)),
                                map(9, 10)),
                        row(row(), row(), null, null, null, null, null));
        assertThat(String.join("", asJson("bare", "two", "avro", "thrift", "deep", "m")))
                .isEqualTo("""
                {"bare":[1,2]}{"bare":[]}{"two":[3,4]}{"two":[]}{"avro":[{"x":5}]}{"thrift":[{"x":6}]}\
                {"deep":[[7,8]]}{"m":{"9":10}}""");
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void aLogCheckpointsActionsAreFoundAmongAnyNumberOfOtherRows(int seed) throws Exception {
        Random random = new Random(seed);
        MessageType schema = MessageTypeParser.parseMessageType("""
                message m {
                  optional group add { required int64 size; optional binary path (UTF8); repeated int32 parts; }
                  optional group txn { required int64 version; }
                }""");
        int oneIn = 1 << (seed % 10);
        List<String> adds = new ArrayList<>();
        List<String> paths = new ArrayList<>();
        List<String> transactions = new ArrayList<>();
        try (ParquetWriter<Group> out = writer(schema)
                .withWriterVersion(seed < 10 ? WriterVersion.PARQUET_1_0 : WriterVersion.PARQUET_2_0)
                .withPageRowCountLimit(100 + random.nextInt(4000))
                .withRowGroupRowCountLimit(4000)
                .build()) {
            for (long id = 0; id < 6000; id++) {
                Group row = new SimpleGroup(schema);
                if (random.nextInt(oneIn) == 0) {
                    Group add = row.addGroup("add").append("size", id);
                    ObjectNode expected = Json.object().put("size", id);
                    if (random.nextBoolean()) {
                        add.append("path", "f" + id);
                        expected.put("path", "f" + id);
                    }
                    ArrayNode parts = expected.putArray("parts");
                    random.ints(random.nextInt(4)).forEach(part -> {
                        add.append("parts", part);
                        parts.add(part);
                    });
                    adds.add(Json.write(Map.of("add", expected)));
                    paths.add(Json.write(Map.of("add", expected.retain("path", "size"))));
                } else if (random.nextInt(3) == 0) {
                    row.addGroup("txn").append("version", id);
                    transactions.add("{\"txn\":{\"version\":" + id + "}}");
                }
                out.write(row);
            }
        }

        assertThat(asJson("add")).isEqualTo(adds);
        assertThat(asJson("add.path", "add.size")).isEqualTo(paths);
        assertThat(asJson("txn")).isEqualTo(transactions);
    }

    @Test
    void aLogCheckpointsStatisticsReadAsTheirJsonWithoutTypesThatDeltaLacks() throws Exception {
        write(
                """
                required int32 unwanted;
                optional group min {
                  optional boolean b; optional float f; optional double d; optional int32 dec (DECIMAL(5, 2));
                  optional int32 day (DATE); optional int96 old; optional int64 ts (TIMESTAMP(MILLIS, true));
                  optional int64 ntz (TIMESTAMP(MICROS, false)); optional binary s (STRING); optional int64 absent;
                  optional group only { optional int32 time (TIME(MILLIS, true)); }
                }
                """,
                row -> row.append("unwanted", 1)
                        .addGroup("min")
                        .append("b", true)
                        .append("f", 0.1f)
                        .append("d", 0.1)
                        .append("dec", -150)
                        .append("day", -1)
                        .append("old", new NanoTime(2_440_588, 1000))
                        .append("ts", 1L)
                        .append("ntz", 1L)
                        .append("s", "żółw")
                        .addGroup("only")
                        .append("time", 1));

        assertThat(asJson("min", "absent")).containsExactly("""
                {"min":{"b":true,"f":0.1,"d":0.1,"dec":-1.50,"day":"1969-12-31","old":"1970-01-01T00:00:00.000001Z",\
                "ts":"1970-01-01T00:00:00.001000Z","ntz":"1970-01-01T00:00:00.000001","s":"żółw"}}""");
    }

    @Test
    void absentColumnsAreNullAndAStructKeepsItsOwnNulls() throws Exception {
        write("optional group S { optional binary dropped; }", row -> row.addGroup(0), row -> {});

        assertThat(read("s ROW<added INT>, later ARRAY<INT>"))
                .containsExactly(row(row((Object) null), null), row(null, null));
    }

    @Test
    void otherUnitsAndWidthsAreConverted() throws Exception {
        write(
                """
                required int64 millis (TIMESTAMP(MILLIS, true)); required int64 nanos (TIMESTAMP(NANOS, false));
                required int32 unsigned (INTEGER(32, false)); required int32 small (DECIMAL(5, 1));
                """,
                row -> row.append("millis", -1L)
                        .append("nanos", -1L)
                        .append("unsigned", -1)
                        .append("small", -15));

        assertThat(read("millis TIMESTAMP_LTZ(6), nanos TIMESTAMP(6), unsigned BIGINT, small DECIMAL(30, 3)"))
                .containsExactly(row(
                        Instant.parse("1969-12-31T23:59:59.999Z"),
                        LocalDateTime.parse("1969-12-31T23:59:59.999999"),
                        4294967295L,
                        new BigDecimal("-1.500")));
    }

    @Test
    void whatCannotBeReadRightIsRefusedWithTheFileAndTheColumn() throws Exception {
        write("required int64 n;", row -> row.append("n", 1L));

        assertThatThrownBy(() -> read("n INT")).hasMessageContainingAll("file.parquet", "[n]", "int64", "as INT");
        if (Variants.exist()) {
            assertThatThrownBy(() -> read("n VARIANT")).hasMessageContainingAll("[n]", "as VARIANT");
        }
    }

    @Test
    void aBatchOfLargeValuesHoldsFewOfThem() throws Exception {
        MessageType schema = MessageTypeParser.parseMessageType("message m { optional binary s (STRING); }");
        try (ParquetWriter<Group> out = writer(schema).build()) {
            Group large = new SimpleGroup(schema).append("s", "x".repeat(100_000));
            for (int i = 0; i < 1000; i++) {
                out.write(large);
            }
        }

        int rows = 0;
        try (FileScan file = scan(Rows.type("s STRING")).open(FilePart.allOf(file()))) {
            for (ScannedRows batch = file.next(); batch != null; batch = file.next()) {
                assertThat(batch.rows().retainedBytes()).isLessThan(10 << 20);
                rows += batch.rows().size();
            }
        }
        assertThat(rows).isEqualTo(1000);
    }
}
