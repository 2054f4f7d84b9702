package io.flinkdelta.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkdelta.e2e.support.Processes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Users search docs/errors.md for the words of a message, so those must be the words that the code has. */
class ErrorsPageITCase {
    private static final List<String> SOURCES = new ArrayList<>();

    @BeforeAll
    static void readSources() throws IOException {
        for (String module : List.of("flink-delta-sink", "flink-delta-table", "flink-sql-connector-delta")) {
            try (Stream<Path> files = Files.walk(Processes.PROJECT.resolve(module + "/src/main/java"))) {
                for (Path file : files.filter(Files::isRegularFile).toList()) {
                    String code = Files.readString(file).replaceAll("(?m)^\\s*(/?\\*|//).*", "");
                    SOURCES.add(code.replaceAll("\"\\s*\\+\\s*\"", ""));
                }
            }
        }
    }

    static Stream<String> quotedMessages() throws IOException {
        return Pattern.compile("(?m)^\\| `([^`]+)` \\|")
                .matcher(Files.readString(Processes.PROJECT.resolve("docs/errors.md")))
                .results()
                .map(row -> row.group(1));
    }

    @ParameterizedTest
    @MethodSource("quotedMessages")
    void aQuotedMessageIsInTheCode(String message) {
        // What varies is an expression, so all the parts are within one statement.
        Pattern parts = Pattern.compile(
                Stream.of(message.split(" … ")).map(Pattern::quote).collect(Collectors.joining("[^;]*")));

        assertThat(SOURCES.stream().anyMatch(parts.asPredicate())).as(message).isTrue();
    }
}
