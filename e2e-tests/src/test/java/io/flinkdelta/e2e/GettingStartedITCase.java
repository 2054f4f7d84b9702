package io.flinkdelta.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkdelta.e2e.support.Cluster;
import io.flinkdelta.e2e.support.Kernel;
import io.flinkdelta.e2e.support.Processes;
import io.flinkdelta.e2e.support.Rows;
import io.flinkdelta.e2e.support.SqlClient;
import io.flinkdelta.e2e.support.StockCluster;
import io.flinkdelta.e2e.support.StockFlink;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/**
 * Follows docs/getting-started.md from top to bottom, as a reader would. Its SQL goes into a real SQL client and its
 * commands into a shell, and each query must print the rows that the page shows. The test's distribution has no start
 * scripts, so {@link StockCluster} stands in for those.
 */
@EnabledIfSystemProperty(named = StockFlink.HOME, matches = ".+")
class GettingStartedITCase {
    /** A block of commands or statements, and the rows that the page shows below it, if any. */
    private static final Pattern STEP = Pattern.compile("```(sh|sql)\n([^`]*)```(?:\n\n```text\n([^`]*)```)?");

    /** How a reader finds the value of each placeholder in what an earlier step has printed. */
    private static final Map<String, Pattern> PLACEHOLDERS = Map.of(
            "<job id>", Pattern.compile("(?<=Job ID: )\\w+"),
            "<checkpoint>", Pattern.compile("\\S+/chk-\\d+/_metadata"),
            "<savepoint>", Pattern.compile("file:\\S+/savepoint-[\\w-]+"));

    @TempDir
    Path folder;

    private final Map<String, String> noted = new HashMap<>();
    private StockCluster cluster;
    private SqlClient client;

    @BeforeEach
    void unpackFlink() throws IOException {
        Path jar = Files.createDirectory(folder.resolve("lib")).resolve(StockFlink.CONNECTOR.getFileName());
        cluster =
                new StockCluster("getting-started", folder, List.of(jar), Map.of("taskmanager.numberOfTaskSlots", "2"));
    }

    @AfterEach
    void stopFlink() {
        quitClient();
        cluster.close();
    }

    @Test
    void aJobRunsIsQueriedRestartsAndIsUpgraded() throws Exception {
        String page = Files.readString(Processes.PROJECT.resolve("docs/getting-started.md"))
                .replace("/tmp/delta-demo", folder.toString())
                .replace(System.getProperty("project.version") + ".jar", StockFlink.VERSION + ".jar");
        int queries = 0;
        for (MatchResult step : STEP.matcher(page).results().toList()) {
            String code = step.group(2);
            if (step.group(1).equals("sh")) {
                for (String command : code.lines().toList()) {
                    run(command);
                }
            } else if (client == null) {
                Files.writeString(folder.resolve("session.sql"), code);
            } else if (step.group(3) == null) {
                for (String statement : code.lines().toList()) {
                    noteValues(client.enter(withValues(statement)));
                }
            } else {
                assertPrints(code.strip(), step.group(3).lines().toList());
                queries++;
            }
        }

        assertThat(queries).isEqualTo(3);
        assertThat(orders())
                .containsExactlyInAnyOrder(
                        Rows.row(1, "tea"), Rows.row(2, "jam"), Rows.row(3, "rye"), Rows.row(4, "oil"));
    }

    private void run(String command) throws Exception {
        if (command.contains("bin/start-cluster.sh")) {
            cluster.start(StockCluster.UNVERIFIED);
        } else if (command.contains("bin/stop-cluster.sh")) {
            cluster.close();
        } else if (command.contains("bin/sql-client.sh")) {
            quitClient();
            client = cluster.flink().openSqlClient(command.split(" -i ", 2)[1]);
        } else if (!command.startsWith("./mvnw")) {
            ProcessBuilder shell = new ProcessBuilder("sh", "-c", withValues(command));
            shell.environment().put("FLINK_HOME", folder.toString());
            noteValues(Processes.run(shell.directory(Processes.PROJECT.toFile()), 0));
        }
    }

    private void assertPrints(String query, List<String> rows) throws Exception {
        Cluster.await("the commit of " + rows, () -> orders().size() >= rows.size());

        assertThat(client.enter(query).lines().filter(line -> line.startsWith("| +I")))
                .containsExactlyInAnyOrderElementsOf(rows);
    }

    private List<List<Object>> orders() {
        try {
            return Kernel.read(folder.resolve("lake/default/orders"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void noteValues(String output) {
        PLACEHOLDERS.forEach((placeholder, value) ->
                value.matcher(output).results().forEach(found -> noted.put(placeholder, found.group())));
    }

    private String withValues(String code) {
        String filled = code;
        for (Map.Entry<String, String> value : noted.entrySet()) {
            filled = filled.replace(value.getKey(), value.getValue());
        }
        return filled;
    }

    private void quitClient() {
        if (client != null) {
            client.close();
        }
    }
}
