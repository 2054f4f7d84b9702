package io.flinkdelta.e2e.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.math.BigDecimal;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * A Trino server on loopback with only its Delta plugin, where the {@code servers} profile names one. Values come back in
 * the plain forms of {@link Rows}.
 */
public final class Trino implements AutoCloseable {
    private static final String HOME = System.getProperty("trino.home", "");

    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final int port = Ports.reserve();
    private final Path output;
    private final Process process;
    private final Map<Path, String> names = new HashMap<>();

    /** Starts the server. The first query waits for it, so a test can write its table meanwhile. */
    public Trino(Path folder) throws IOException {
        assumeFalse(HOME.isEmpty(), "Trino is not installed");
        Files.createSymbolicLink(
                Files.createDirectories(folder.resolve("plugin")).resolve("delta-lake"),
                Path.of(HOME, "plugin/delta-lake"));
        Files.createDirectories(folder.resolve("etc/catalog"));
        Files.writeString(folder.resolve("etc/config.properties"), """
                node.environment=test
                node.bind-ip=127.0.0.1
                node.internal-address=127.0.0.1
                http-server.http.port=%d
                http-server.log.enabled=false
                discovery.uri=http://127.0.0.1:%<d
                web-ui.enabled=false
                task.concurrency=1
                """.formatted(port));
        Files.writeString(folder.resolve("etc/catalog/delta.properties"), """
                connector.name=delta_lake
                hive.metastore=file
                hive.metastore.catalog.dir=%s
                delta.register-table-procedure.enabled=true
                """.formatted(
                        folder.resolve("metastore").toUri()));
        this.output = folder.resolve("trino.log");
        this.process = Processes.unverifiedJava(
                        HOME + "/lib/*",
                        "-Xmx1g",
                        "-XX:ReservedCodeCacheSize=256m",
                        "-Djdk.attach.allowAttachSelf=true",
                        "-Dfile.encoding=UTF-8",
                        "-Dconfig=etc/config.properties",
                        "io.trino.server.TrinoServer")
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
    }

    /** Some columns of the rows that meet a condition. */
    public List<List<Object>> read(Path table, RowType columns, String where) throws Exception {
        String query = "SELECT %s FROM %s WHERE %s"
                .formatted(String.join(", ", columns.getFieldNames()), nameOf(table), where);
        return execute(query).stream().map(row -> fields(columns, row)).toList();
    }

    private String nameOf(Path table) throws Exception {
        if (names.isEmpty()) {
            awaitStart();
            execute("CREATE SCHEMA IF NOT EXISTS s");
        }
        if (!names.containsKey(table)) {
            String name = "t" + names.size();
            execute("CALL system.register_table('s', '" + name + "', '" + table.toUri() + "')");
            names.put(table, name);
        }
        return names.get(table);
    }

    /** The test's own time limit ends the wait. */
    private void awaitStart() throws Exception {
        while (!Files.readString(output).contains("SERVER STARTED")) {
            assertThat(process.isAlive()).as(Files.readString(output)).isTrue();
            Thread.sleep(200);
        }
    }

    private List<JsonNode> execute(String sql) throws Exception {
        List<JsonNode> rows = new ArrayList<>();
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + "/v1/statement"))
                .POST(HttpRequest.BodyPublishers.ofString(sql));
        while (true) {
            request.header("X-Trino-User", "test")
                    .header("X-Trino-Catalog", "delta")
                    .header("X-Trino-Schema", "s")
                    .header("X-Trino-Time-Zone", "UTC")
                    .header("X-Trino-Client-Capabilities", "PARAMETRIC_DATETIME");
            HttpResponse<String> response = http.send(request.build(), HttpResponse.BodyHandlers.ofString());
            assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
            JsonNode reply = new ObjectMapper().readTree(response.body());
            if (reply.at("/error/errorName").asText().equals("NO_NODES_AVAILABLE")) {
                // Trino finds itself as a worker only some seconds after it has started.
                Thread.sleep(500);
                return execute(sql);
            } else if (reply.has("error")) {
                throw new IllegalStateException("Trino failed in " + sql + ": " + reply.get("error"));
            }
            reply.path("data").forEach(rows::add);
            if (!reply.has("nextUri")) {
                return rows;
            }
            request = HttpRequest.newBuilder(URI.create(reply.get("nextUri").asText()));
        }
    }

    private static List<Object> fields(LogicalType type, JsonNode row) {
        return IntStream.range(0, row.size())
                .mapToObj(i -> value(type.getChildren().get(i), row.get(i)))
                .toList();
    }

    private static Object value(LogicalType type, JsonNode json) {
        if (json.isNull()) {
            return null;
        }
        List<LogicalType> children = type.getChildren();
        return switch (type.getTypeRoot()) {
            case ROW -> fields(type, json);
            case ARRAY ->
                json.valueStream()
                        .map(element -> value(children.get(0), element))
                        .toList();
            case MAP -> {
                Map<Object, Object> entries = new HashMap<>();
                json.forEachEntry(
                        (key, entry) -> entries.put(parse(children.get(0), key), value(children.get(1), entry)));
                yield entries;
            }
            default -> parse(type, json.asText());
        };
    }

    private static Object parse(LogicalType type, String text) {
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> Boolean.valueOf(text);
            case TINYINT -> Byte.valueOf(text);
            case SMALLINT -> Short.valueOf(text);
            case INTEGER -> Integer.valueOf(text);
            case BIGINT -> Long.valueOf(text);
            case FLOAT -> Float.valueOf(text);
            case DOUBLE -> Double.valueOf(text);
            case DECIMAL -> new BigDecimal(text);
            case VARBINARY -> HexFormat.of().formatHex(Base64.getDecoder().decode(text));
            case DATE -> LocalDate.parse(text);
            case TIMESTAMP_WITHOUT_TIME_ZONE -> LocalDateTime.parse(text.replace(' ', 'T'));
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                LocalDateTime.parse(text.replace(" UTC", "").replace(' ', 'T')).toInstant(ZoneOffset.UTC);
            default -> text;
        };
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
