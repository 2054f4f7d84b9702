package io.flinkdelta.e2e;

import static io.flinkdelta.e2e.support.Rows.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkdelta.DamagedFileException;
import io.flinkdelta.action.AddFile;
import io.flinkdelta.commit.TableHandle;
import io.flinkdelta.e2e.support.Cluster;
import io.flinkdelta.e2e.support.DirectWriter;
import io.flinkdelta.e2e.support.FaultyStorage;
import io.flinkdelta.e2e.support.Footers;
import io.flinkdelta.e2e.support.Rows;
import io.flinkdelta.e2e.support.Select;
import io.flinkdelta.e2e.support.SinceFlink;
import io.flinkdelta.e2e.support.TableTest;
import io.flinkdelta.row.ColumnRow;
import io.flinkdelta.scan.FilePart;
import io.flinkdelta.scan.FileRows;
import io.flinkdelta.scan.FileScan;
import io.flinkdelta.scan.Filter;
import io.flinkdelta.scan.Filter.SortKey;
import io.flinkdelta.scan.ScanColumns;
import io.flinkdelta.scan.ScannedRows;
import io.flinkdelta.scan.TableFiles;
import io.flinkdelta.scan.TableScan;
import io.flinkdelta.schema.FlinkTypes;
import io.flinkdelta.schema.SchemaJson;
import io.flinkdelta.storage.TablePath;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.ObjIntConsumer;
import java.util.function.UnaryOperator;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.example.data.simple.SimpleGroup;
import org.apache.parquet.format.OffsetIndex;
import org.apache.parquet.format.Statistics;
import org.apache.parquet.format.Util;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.io.LocalOutputFile;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.MessageTypeParser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.roaringbitmap.RoaringBitmap;

/** What a scan fetches of a file when it wants only some rows or fields, and which statistics it trusts. */
class PageSkippingITCase extends TableTest {
    private static final int ROWS = 40_000;
    private static final int PAGE_ROWS = 500;
    private static final String WIDE = "id BIGINT, s ROW<small INT, payload BYTES>, list ARRAY<BIGINT>";

    private final List<FaultyStorage.Request> requests = new CopyOnWriteArrayList<>();
    private RowType type;
    private AddFile file;

    private Path path() {
        return table.resolve("f.parquet");
    }

    private void write(
            String fields, int rows, UnaryOperator<ExampleParquetWriter.Builder> settings, ObjIntConsumer<Group> fill)
            throws IOException {
        Files.createDirectories(table);
        Files.deleteIfExists(path());
        MessageType schema = MessageTypeParser.parseMessageType("message m {" + fields + "}");
        try (ParquetWriter<Group> out = settings.apply(ExampleParquetWriter.builder(new LocalOutputFile(path()))
                        .withType(schema)
                        .withMinRowCountForPageSizeCheck(1))
                .build()) {
            for (int id = 0; id < rows; id++) {
                Group row = new SimpleGroup(schema);
                fill.accept(row, id);
                out.write(row);
            }
        }
        file = AddFile.of("f.parquet", Map.of(), 0, "{\"numRecords\":" + rows + "}");
    }

    /** Writes 5 MB in two row groups. The pages of the three kinds of column end at different rows. */
    private void writeWideFile() throws IOException {
        Random random = new Random(1);
        write(
                """
                required int64 id; optional group s { optional int32 small; required binary payload; }
                repeated int64 list;""",
                ROWS,
                writer -> writer.withPageRowCountLimit(PAGE_ROWS)
                        .withPageSize(9000)
                        .withDictionaryEncoding(false)
                        .withRowGroupRowCountLimit(ROWS / 2),
                (row, id) -> {
                    row.append("id", (long) id);
                    if (id % 3 > 0) {
                        byte[] large = new byte[150];
                        random.nextBytes(large);
                        Group struct = row.addGroup("s").append("payload", Binary.fromConstantByteArray(large));
                        if (id % 3 > 1) {
                            struct.append("small", id);
                        }
                    }
                    random.longs(id % 7).forEach(element -> row.append("list", element));
                });
    }

    /** Writes a row group of two pages, with one row each. */
    private void writeTwoPages(String field, Map<String, String> footer, ObjIntConsumer<Group> fill)
            throws IOException {
        write(field, 2, writer -> writer.withPageRowCountLimit(1).withExtraMetaData(footer), fill);
    }

    private TableScan scan(String columns) {
        type = Rows.type(columns);
        requests.clear();
        FaultyStorage.watchRequests(table, requests::add);
        return new TableScan(
                new TableFiles(TableHandle.open(TablePath.parse(FaultyStorage.uri(table))), ZoneOffset.UTC),
                new ScanColumns(SchemaJson.write(FlinkTypes.toDelta(type)), Set.of(), false));
    }

    private SortedMap<Long, List<Object>> read(FileScan scan) throws IOException {
        SortedMap<Long, List<Object>> rows = new TreeMap<>();
        try (scan) {
            for (ScannedRows batch = scan.next(); batch != null; batch = scan.next()) {
                var view = ColumnRow.over(batch.rows(), type);
                for (int i = 0; i < batch.rows().size(); i++) {
                    rows.put(batch.position(i), Rows.fromRowData(type, view.apply(i)));
                }
            }
        }
        return rows;
    }

    private SortedMap<Long, List<Object>> read(String columns, RoaringBitmap positions) throws IOException {
        return read(scan(columns).open(FilePart.allOf(file), new FileRows(file, positions).others()));
    }

    /** The positions that a scan of the column {@code c} returns for the condition that it equals a value. */
    private Set<Long> candidates(String columnType, SortKey value) throws IOException {
        return read(scan("c " + columnType)
                        .open(FilePart.allOf(file), new Filter.Comparison(subject("c"), value, false, true, false)))
                .keySet();
    }

    private Filter.Subject subject(String... path) {
        LogicalType column = type;
        for (String name : path) {
            column = ((RowType) column).getTypeAt(((RowType) column).getFieldIndex(name));
        }
        return new Filter.Subject(List.of(path), column, false);
    }

    private long bytesFetched() {
        return requests.stream().mapToLong(FaultyStorage.Request::length).sum();
    }

    private ColumnChunkMetaData chunk(int rowGroup, int column) throws IOException {
        return Footers.of(path()).getBlocks().get(rowGroup).getColumns().get(column);
    }

    @Test
    void aFewRowsCostAFewPagesAndNeighbouringPagesOneRequest() throws Exception {
        writeWideFile();
        SortedMap<Long, List<Object>> all = read(scan(WIDE).open(FilePart.allOf(file)));
        assertThat(bytesFetched()).isGreaterThan(5_000_000);

        assertThat(read(WIDE, RoaringBitmap.bitmapOf(9_999, 39_999)))
                .isEqualTo(Map.of(9_999L, all.get(9_999L), 39_999L, all.get(39_999L)));
        assertThat(bytesFetched()).isLessThan(600_000);

        assertThat(read(WIDE, RoaringBitmap.bitmapOfRange(5_000, 15_000))).isEqualTo(all.subMap(5_000L, 15_000L));
        ColumnChunkMetaData large = chunk(0, 2);
        assertThat(requests)
                .filteredOn(request -> request.position() >= large.getStartingPos()
                        && request.position() < large.getStartingPos() + large.getTotalSize())
                .hasSize(1);

        assertThat(read(scan(WIDE).open(FilePart.allOf(file).from(38_765)))).isEqualTo(all.tailMap(38_765L));
        assertThat(bytesFetched()).isLessThan(600_000);

        Filter one = new Filter.Comparison(subject("id"), SortKey.of(12_345), false, true, false);
        assertThat(read(scan(WIDE).open(FilePart.allOf(file), one))).isEqualTo(all.subMap(12_000L, 12_500L));
        assertThat(bytesFetched()).isLessThan(600_000);
    }

    @Test
    @SinceFlink("2.1")
    void thePartsOfAShreddedVariantStayTogether() throws Exception {
        Binary noNames = Binary.fromConstantByteArray(new byte[] {1, 0, 0});
        Binary encodedTrue = Binary.fromConstantByteArray(new byte[] {4});
        write("""
                optional group v { required binary metadata; optional binary value; optional group typed_value (LIST) {
                  repeated group list { required group element { optional binary value; optional int64 typed_value; } } } }\
                """, 3000, writer -> writer.withPageSize(100).withDictionaryEncoding(false), (row, id) -> {
            if (id % 4 == 1) {
                row.addGroup("v").append("metadata", noNames).append("value", encodedTrue);
            } else if (id % 4 > 1) {
                Group array = row.addGroup("v").append("metadata", noNames).addGroup("typed_value");
                array.addGroup("list").addGroup("element").append("typed_value", (long) id);
                array.addGroup("list").addGroup("element").append("value", encodedTrue);
            }
        });

        assertThat(read("v VARIANT", RoaringBitmap.bitmapOf(402, 1000, 1501, 2999))
                        .values())
                .containsExactly(row("[402,true]"), row((Object) null), row("true"), row("[2999,true]"));
    }

    @Test
    void aQuerySkipsPagesUnlessTheirRowsAdvanceAWatermark() throws Exception {
        new DirectWriter(table, Rows.type(WIDE), Map.of());
        writeWideFile();
        log.append("""
                {"add":{"path":"f.parquet","partitionValues":{},"size":%d,"modificationTime":0,"dataChange":true}}\
                """.formatted(Files.size(path())));
        FaultyStorage.watchRequests(table, requests::add);
        TableEnvironment sql = Cluster.sql();
        String query = "SELECT id, s.small, s.payload IS NULL FROM t WHERE id IN (20, 39998) LIMIT 2";

        Select.declare(sql, table, "(" + WIDE + ")");
        assertThat(Select.rows(sql, query)).containsExactly(row(20L, 20, false), row(39_998L, 39_998, false));
        assertThat(bytesFetched()).isLessThan(600_000);

        Select.declare(sql, table, "(" + WIDE + ", ts AS TO_TIMESTAMP_LTZ(id, 3), WATERMARK FOR ts AS ts)");
        assertThat(Select.rows(sql, query)).hasSize(2);
        assertThat(bytesFetched()).isGreaterThan(4_000_000);
    }

    @Test
    void aNarrowedStructFetchesOnlyItsFieldsAndKeepsItsNulls() throws Exception {
        writeWideFile();

        SortedMap<Long, List<Object>> rows = read(scan("s ROW<small INT>").open(FilePart.allOf(file)));

        assertThat(rows.headMap(3L).values()).containsExactly(row((Object) null), row(row((Object) null)), row(row(2)));
        assertThat(rows).hasSize(ROWS);
        assertThat(bytesFetched()).isLessThan(300_000);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aPageWithoutWantedRowsIsNotDecoded(boolean indexed) throws Exception {
        writeWideFile();
        byte[] bytes = Files.readAllBytes(path());
        bytes[(int) chunk(0, 0).getStartingPos() + 1000]++;
        Files.write(path(), bytes);
        if (!indexed) {
            Footers.dropIndexes(path());
        }

        assertThat(read("id BIGINT", RoaringBitmap.bitmapOf(PAGE_ROWS, 7_777)).values())
                .containsExactly(row((long) PAGE_ROWS), row(7_777L));
        assertThatThrownBy(() -> read("id BIGINT", RoaringBitmap.bitmapOf(PAGE_ROWS - 1)))
                .hasMessageContaining("checksum");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 3})
    void anOffsetIndexWithAWrongFirstRowGivesNoOtherRowsValues(int column) throws Exception {
        writeWideFile();
        byte[] bytes = Files.readAllBytes(path());
        int at = (int) chunk(0, column).getOffsetIndexReference().getOffset();
        OffsetIndex index = Util.readOffsetIndex(new ByteArrayInputStream(bytes, at, bytes.length));
        int firstRow = (int) ++index.page_locations.get(5).first_row_index;
        ByteArrayOutputStream changed = new ByteArrayOutputStream();
        Util.writeOffsetIndex(index, changed);
        System.arraycopy(changed.toByteArray(), 0, bytes, at, changed.size());
        Files.write(path(), bytes);

        assertThatThrownBy(() -> read(WIDE, RoaringBitmap.bitmapOf(firstRow)))
                .isInstanceOf(DamagedFileException.class)
                .hasMessageContainingAll("f.parquet", "contradicts the offset index");
    }

    @Test
    void boundsAreConvertedAsTheValuesAre() throws Exception {
        writeTwoPages("required int64 c (TIMESTAMP(MILLIS, true));", Map.of(), (row, i) -> row.add(0, 1500L + i));
        assertThat(candidates("TIMESTAMP_LTZ(6)", SortKey.of(1_501_000))).containsExactly(1L);
        assertThat(candidates("TIMESTAMP_LTZ(0)", SortKey.of(1_000_000))).containsExactly(0L, 1L);

        writeTwoPages("required int64 c (TIMESTAMP(NANOS, false));", Map.of(), (row, i) -> row.add(0, i - 1L));
        assertThat(candidates("TIMESTAMP(6)", SortKey.of(-1))).containsExactly(0L);

        writeTwoPages("required int32 c (DECIMAL(5, 1));", Map.of(), (row, i) -> row.add(0, i - 15));
        assertThat(candidates("DECIMAL(30, 3)", SortKey.of(new BigDecimal("-1.4"))))
                .containsExactly(1L);

        writeTwoPages("required int32 c (DATE);", Map.of(), (row, i) -> row.add(0, i));
        assertThat(candidates("TIMESTAMP(6)", SortKey.of(86_400_000_000L))).containsExactly(1L);

        writeTwoPages("required int32 c;", Map.of(), (row, i) -> row.add(0, 7 * i));
        assertThat(candidates("DOUBLE", SortKey.of(7))).containsExactly(1L);

        writeTwoPages("required float c;", Map.of(), (row, i) -> row.add(0, i == 0 ? -0.0f : 0.1f));
        assertThat(candidates("DOUBLE", SortKey.of(0))).containsExactly(0L);
    }

    @Test
    void boundsInAnotherOrderThanTheValuesAreIgnored() throws Exception {
        writeTwoPages("required int32 c (INTEGER(8, false));", Map.of(), (row, i) -> row.add(0, 200 * i));
        assertThat(candidates("TINYINT", SortKey.of((byte) 200))).contains(1L);

        // The Julian leap day of 1500 and the day after it both read as the first of March.
        long first = LocalDate.of(1500, 3, 1).toEpochDay();
        Map<String, String> legacy = Map.of("org.apache.spark.legacyDateTime", "");
        writeTwoPages("required int32 c (DATE);", legacy, (row, i) -> row.add(0, (int) first + 9 + i));
        assertThat(read(scan("c DATE").open(FilePart.allOf(file))).values())
                .containsOnly(row(LocalDate.of(1500, 3, 1)));
        assertThat(candidates("DATE", SortKey.of(first))).containsExactly(0L, 1L);
        writeTwoPages("required int32 c (DATE);", legacy, (row, i) -> row.add(0, i));
        assertThat(candidates("DATE", SortKey.of(1))).containsExactly(1L);
    }

    /** Makes the file one from before sort orders were named, whose bounds are in the deprecated fields. */
    private void stateOldBounds(byte[] min, byte[] max) throws IOException {
        state(statistics -> statistics.setMin(min).setMax(max));
        Footers.edit(path(), footer -> footer.unsetColumn_orders());
    }

    private void state(Consumer<Statistics> fill) throws IOException {
        Statistics statistics = new Statistics();
        fill.accept(statistics);
        Footers.dropIndexes(path());
        Footers.edit(
                path(),
                footer -> footer.row_groups.get(0).columns.get(0).meta_data.setStatistics(statistics));
    }

    private static byte[] plain(long bits) {
        return ByteBuffer.allocate(8)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(bits)
                .array();
    }

    @Test
    void oldWritersBoundsCountOnlyForSignedIntegers() throws Exception {
        List<String> texts = List.of("aé", "az", "b");
        write("required binary c (UTF8);", 3, writer -> writer, (row, i) -> row.add(0, texts.get(i)));
        stateOldBounds("aé".getBytes(UTF_8), "b".getBytes(UTF_8));
        assertThat(candidates("STRING", SortKey.of("az"))).contains(1L);

        writeTwoPages("required double c;", Map.of(), (row, i) -> row.add(0, 1.0 + i));
        stateOldBounds(plain(Double.doubleToLongBits(1)), plain(Double.doubleToLongBits(1)));
        assertThat(candidates("DOUBLE", SortKey.of(2))).contains(1L);

        writeTwoPages("required int64 c;", Map.of(), (row, i) -> row.add(0, -1L + i));
        stateOldBounds(plain(-1), plain(0));
        assertThat(candidates("BIGINT", SortKey.of(-1))).contains(0L);
        assertThat(candidates("BIGINT", SortKey.of(1))).isEmpty();
    }

    @Test
    void aMaximumRulesOutGreaterValuesOnlyIfItsWriterWouldShowANaN() throws Exception {
        writeTwoPages("required double c;", Map.of(), (row, i) -> row.add(0, 1.0 + i));
        TableScan scan = scan("c DOUBLE");
        Filter greater = new Filter.Comparison(subject("c"), SortKey.of(5), false, false, true);
        assertThat(read(scan.open(FilePart.allOf(file), greater))).isEmpty();

        Footers.edit(path(), footer -> footer.setCreated_by("parquet-rs version 57.0.0"));
        assertThat(read(scan.open(FilePart.allOf(file), greater))).hasSize(2);
    }

    @Test
    void boundsThatCannotBeTrueAreIgnored() throws Exception {
        writeTwoPages("required double c;", Map.of(), (row, i) -> row.add(0, 1.0 + i));
        byte[] two = plain(Double.doubleToLongBits(2));
        for (byte[] max : List.of(plain(Double.doubleToLongBits(Double.NaN)), plain(0))) {
            state(statistics -> statistics.setMin_value(two).setMax_value(max));
            assertThat(candidates("DOUBLE", SortKey.of(1))).contains(0L);
        }
    }

    @Test
    void aMissingColumnIsNullAndANullStructMayBeUncounted() throws Exception {
        writeTwoPages("optional group s { optional int32 b; }", Map.of(), (row, i) -> {
            if (i == 0) {
                row.addGroup(0).add(0, 1);
            }
        });
        state(statistics -> statistics.setNull_count(0));
        TableScan scan = scan("s ROW<b INT, added INT>");

        assertThat(read(scan.open(FilePart.allOf(file), new Filter.Nullness(subject("s", "b"), true))))
                .containsKey(1L);
        assertThat(read(scan.open(FilePart.allOf(file), new Filter.Nullness(subject("s", "added"), true))))
                .hasSize(2);
        assertThat(candidates("INT", SortKey.of(1))).isEmpty();
    }
}
