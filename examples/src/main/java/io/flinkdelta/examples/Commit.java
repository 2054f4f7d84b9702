package io.flinkdelta.examples;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** What an entry of a table's log says about itself. */
record Commit(long version, String operation, String checkpoint, long files, long rows) {
    private static final ObjectReader ACTIONS = new ObjectMapper().readerFor(JsonNode.class);

    /** The version that the table's next commit will have. */
    static long nextVersion(Path table) throws IOException {
        return versions(table).stream().mapToLong(version -> version + 1).max().orElse(0);
    }

    static List<Commit> readFrom(long firstVersion, Path table) throws IOException {
        List<Commit> commits = new ArrayList<>();
        for (long version : versions(table)) {
            if (version >= firstVersion) {
                JsonNode info = commitInfo(log(table).resolve(String.format(Locale.ROOT, "%020d.json", version)));
                commits.add(new Commit(
                        version,
                        info.path("operation").asText("-"),
                        info.at("/operationParameters/checkpointId").asText("-"),
                        info.at("/operationMetrics/numFiles").asLong(),
                        info.at("/operationMetrics/numOutputRows").asLong()));
            }
        }
        return commits;
    }

    private static List<Long> versions(Path table) throws IOException {
        if (!Files.isDirectory(log(table))) {
            return List.of();
        }
        try (Stream<Path> files = Files.list(log(table))) {
            return files.map(file -> file.getFileName().toString())
                    .filter(name -> name.matches("\\d{20}\\.json"))
                    .map(name -> Long.valueOf(name.replace(".json", "")))
                    .sorted()
                    .toList();
        }
    }

    private static JsonNode commitInfo(Path entry) throws IOException {
        try (MappingIterator<JsonNode> actions = ACTIONS.readValues(entry.toFile())) {
            // The connector writes it first.
            return actions.nextValue().path("commitInfo");
        }
    }

    private static Path log(Path table) {
        return table.resolve("_delta_log");
    }
}
