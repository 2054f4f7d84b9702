package io.flinkdelta.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.flinkdelta.e2e.support.Cluster;
import io.flinkdelta.e2e.support.Engines;
import io.flinkdelta.e2e.support.Kernel;
import io.flinkdelta.e2e.support.Log;
import io.flinkdelta.e2e.support.RandomData;
import io.flinkdelta.e2e.support.Rows;
import io.flinkdelta.e2e.support.TableTest;
import java.math.BigDecimal;
import java.net.URI;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Seeded random schemas and values come back unchanged, inside the bounds that the statistics claim. */
class RandomSchemaITCase extends TableTest {
    private static final List<String> CODECS = List.of("snappy", "zstd", "gzip", "none");

    static IntStream seeds() {
        return IntStream.range(0, 64);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void roundTrips(int seed) throws Exception {
        RandomData random = new RandomData(seed);
        Random choices = new Random(~seed * 7919L);
        boolean partitioned = choices.nextBoolean();
        boolean binary = choices.nextBoolean();
        RowType data = Rows.type(random.columns(4));
        RowType type = new RowType(Stream.concat(data.getFields().stream(), Rows.type("part INT").getFields().stream())
                .toList());
        int partitions = 1 + choices.nextInt(seed % 4 == 1 ? 20 : 4);
        List<List<Object>> rows = random.rows(data, seed % 4 == 1 ? 25_000 : 1 + seed * 7).stream()
                .map(row -> Stream.concat(row.stream(), Stream.of(choices.nextInt(partitions)))
                        .toList())
                .toList();

        RowDataSerializer serializer = new RowDataSerializer(type);
        List<RowData> input = rows.stream()
                .map(row -> Rows.toRowData(type, row))
                .map(row -> binary ? (RowData) serializer.toBinaryRow(row).copy() : row)
                .toList();

        Cluster.writeRowData(
                sink(type)
                        .withPartitionColumns(partitioned ? new String[] {"part"} : new String[0])
                        .withOption("delta.parquet.compression.codec", CODECS.get(choices.nextInt(4)))
                        .withOption("delta.dataSkippingNumIndexedCols", "-1")
                        .withOption("sink.buffer-memory", choices.nextBoolean() ? "1 mb" : "64 mb"),
                type,
                input);

        if (seed % 11 == 1) {
            Engines.assertAllRead(table, rows);
        } else {
            Engines.assertSameRows("Kernel on " + type, Kernel.read(table), rows);
        }
        for (JsonNode add : log.actions("add")) {
            JsonNode stats = Log.parse(add.get("stats").asText());
            List<List<Object>> inFile = Kernel.readParquet(
                    table.resolve(URI.create(add.get("path").asText()).getPath()), table);
            assertThat(stats.get("numRecords").asInt()).isEqualTo(inFile.size());
            boolean unbounded = inFile.stream().anyMatch(row -> row.toString().matches("(?s).*(NaN|Infinity).*"));
            assertThat(unbounded || stats.has("minValues")).isTrue();
            assertStatistics(
                    data,
                    new ArrayList<>(inFile),
                    stats.path("minValues"),
                    stats.path("maxValues"),
                    stats.get("nullCount"),
                    stats.has("minValues"));
        }
    }

    private static void assertStatistics(
            LogicalType type, List<Object> values, JsonNode min, JsonNode max, JsonNode nulls, boolean bounded) {
        if (type instanceof RowType row) {
            for (String name : row.getFieldNames()) {
                int field = row.getFieldIndex(name);
                List<Object> column = values.stream()
                        .map(value -> value == null ? null : (Object) ((List<?>) value).get(field))
                        .toList();
                assertStatistics(
                        row.getTypeAt(field), column, min.path(name), max.path(name), nulls.path(name), bounded);
            }
        } else {
            boolean ordered =
                    type.getChildren().isEmpty() && !type.isAnyOf(LogicalTypeRoot.BOOLEAN, LogicalTypeRoot.VARBINARY);
            assertThat(List.of(min, max))
                    .allMatch(bound -> bound.isValueNode()
                            == (bounded && ordered && values.stream().anyMatch(Objects::nonNull)));
            assertThat(nulls.asLong(-1))
                    .isEqualTo(values.stream().filter(Objects::isNull).count());
            assertThat(values.stream().filter(Objects::nonNull))
                    .as("values within [%s, %s]", min, max)
                    .allMatch(value -> (min.isMissingNode() || compare(value, min) >= 0)
                            && (max.isMissingNode() || compare(value, max) <= 0));
        }
    }

    private static int compare(Object value, JsonNode bound) {
        String text = bound.asText();
        if (value instanceof String string) {
            return Arrays.compareUnsigned(string.getBytes(UTF_8), text.getBytes(UTF_8));
        } else if (value instanceof Float number) {
            return Float.compare(number + 0f, Float.parseFloat(text) + 0f);
        } else if (value instanceof Double number) {
            return Double.compare(number + 0d, Double.parseDouble(text) + 0d);
        } else if (value instanceof LocalDate date) {
            return date.compareTo(LocalDate.parse(text));
        } else if (value instanceof Instant instant) {
            return instant.compareTo(Instant.parse(text));
        } else if (value instanceof LocalDateTime time) {
            return time.compareTo(LocalDateTime.parse(text));
        }
        return new BigDecimal(value.toString()).compareTo(bound.decimalValue());
    }
}
