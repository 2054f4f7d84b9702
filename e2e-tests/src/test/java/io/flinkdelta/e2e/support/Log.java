package io.flinkdelta.e2e.support;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** A table's JSON commits, read and forged with nothing of the connector's. */
public record Log(Path table) {
    private static final ObjectMapper JSON =
            new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);

    public Path file(long version, String suffix) {
        return table.resolve(String.format(Locale.ROOT, "_delta_log/%020d.%s", version, suffix));
    }

    public List<String> names() {
        String[] names = table.resolve("_delta_log").toFile().list();
        return names == null ? List.of() : Stream.of(names).sorted().toList();
    }

    public List<Long> versions() {
        return names().stream()
                .filter(name -> name.matches("\\d{20}\\.json"))
                .map(name -> Long.valueOf(name.substring(0, 20)))
                .toList();
    }

    public long latest() {
        return versions().stream().reduce(-1L, Math::max);
    }

    /** The actions of one kind in one version. */
    public List<JsonNode> actions(long version, String kind) {
        try {
            return Files.readAllLines(file(version, "json")).stream()
                    .map(Log::parse)
                    .filter(line -> line.hasNonNull(kind))
                    .map(line -> line.get(kind))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The actions of one kind in all versions, oldest first. */
    public List<JsonNode> actions(String kind) {
        return versions().stream()
                .flatMap(version -> actions(version, kind).stream())
                .toList();
    }

    public JsonNode last(String kind) {
        List<JsonNode> all = actions(kind);
        return all.get(all.size() - 1);
    }

    public List<JsonNode> stats() {
        return actions("add").stream()
                .map(add -> parse(add.get("stats").asText()))
                .toList();
    }

    /** The rows that each commit with data added. */
    public List<Long> rowsPerCommit() {
        return versions().stream()
                .map(version -> actions(version, "add").stream()
                        .mapToLong(add -> parse(add.get("stats").asText())
                                .get("numRecords")
                                .asLong())
                        .sum())
                .filter(rows -> rows > 0)
                .toList();
    }

    public void awaitRows(long count) throws InterruptedException {
        Cluster.await(
                count + " committed rows",
                () -> rowsPerCommit().stream().mapToLong(Long::longValue).sum() >= count);
    }

    /** Commits lines as another writer would. */
    public void append(String... lines) throws IOException {
        Path draft = Files.write(table.resolve(UUID.randomUUID() + ".tmp"), List.of(lines));
        Files.createLink(file(latest() + 1, "json"), draft);
        Files.delete(draft);
    }

    /** Commits a change to the table's metadata. */
    public void alter(Consumer<ObjectNode> change) throws IOException {
        ObjectNode metadata = (ObjectNode) last("metaData");
        change.accept(metadata);
        append("{\"metaData\":" + metadata + "}");
    }

    public static JsonNode parse(String json) {
        try {
            return JSON.readTree(json);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
