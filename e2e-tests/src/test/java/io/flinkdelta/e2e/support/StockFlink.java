package io.flinkdelta.e2e.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A Flink distribution as it is downloaded, with some jars added to its lib folder. conda-forge's has no start scripts,
 * so this starts its programs with the class path and JVM options that those give them. All that they print goes to
 * target/stock.
 */
public final class StockFlink {
    /** The system property that names the distribution; the {@code servers} profile sets it. */
    public static final String HOME = "flink.home";

    /** That of the connector's jar for this line of Flink. */
    public static final String VERSION = System.getProperty("project.version") + System.getProperty("changelist", "");

    public static final Path CONNECTOR =
            Processes.PROJECT.resolve("flink-sql-connector-delta/target/flink-sql-connector-delta-" + VERSION + ".jar");

    /** What {@code env.java.opts.all} opens in the stock configuration. */
    private static final String OPENED = "java.lang java.net java.io java.nio sun.nio.ch java.lang.reflect java.text"
            + " java.time java.util java.util.concurrent java.util.concurrent.atomic java.util.concurrent.locks";

    private final Path stock = Path.of(System.getProperty(HOME));
    private final Path folder;
    private final List<Path> lib;

    StockFlink(Path folder, List<Path> added, Map<String, String> settings) throws IOException {
        this.folder = folder;
        // Flink's scripts put flink-dist last.
        this.lib = Stream.concat(added.stream(), jarsIn(stock.resolve("lib")).stream())
                .sorted(Comparator.comparing(jar -> jar.getFileName().toString().startsWith("flink-dist")))
                .toList();
        Files.write(
                folder.resolve("config.yaml"),
                settings.entrySet().stream()
                        .map(setting -> setting.getKey() + ": '" + setting.getValue() + "'")
                        .toList());
    }

    /** The jars that the module e2e-tests/servers copies under this name. */
    public static List<Path> fetched(String name) throws IOException {
        return jarsIn(Processes.PROJECT.resolve("e2e-tests/servers/target").resolve(name));
    }

    private static List<Path> jarsIn(Path folder) throws IOException {
        try (Stream<Path> jars = Files.list(folder)) {
            return jars.sorted().toList();
        }
    }

    private static String classPath(Stream<Path> jars) {
        return jars.map(Path::toString).collect(Collectors.joining(File.pathSeparator));
    }

    /** Starts a JobManager or a TaskManager. */
    Process daemon(String name, List<String> options, String main, String... args) throws IOException {
        ProcessBuilder daemon = java(List.of(), "INFO", options, main, "--configDir", folder.toString());
        daemon.command().addAll(List.of(args));
        Path logs = Files.createDirectories(Processes.PROJECT.resolve("e2e-tests/target/stock"));
        return daemon.redirectErrorStream(true)
                .redirectOutput(logs.resolve(name + ".log").toFile())
                .start();
    }

    /** Runs a script in the SQL client, which stops at the first error, and returns what that printed. */
    public String trySql(String script) throws Exception {
        Path file = Files.writeString(Files.createTempFile(folder, "script", ".sql"), script);
        return Processes.run(sqlClient("-f", file.toString()), 0);
    }

    /** Starts the SQL client with another Java, in which it must fail, and returns what it printed. */
    public String failToStartSql(String java) throws Exception {
        ProcessBuilder client =
                sqlClient("-f", Files.createTempFile(folder, "script", ".sql").toString());
        client.command().set(0, java);
        return Processes.run(client, 1);
    }

    /** Starts an interactive SQL client with an initialization file, and waits for its prompt. */
    public SqlClient openSqlClient(String initFile) throws IOException {
        return new SqlClient(sqlClient("-i", initFile));
    }

    private ProcessBuilder sqlClient(String option, String file) throws IOException {
        List<Path> opt = new ArrayList<>(jarsIn(stock.resolve("opt")));
        opt.addAll(fetched("sql-client"));
        List<String> quickly = List.of("-XX:+UnlockDiagnosticVMOptions", StockCluster.UNVERIFIED);
        return java(opt, "OFF", quickly, "org.apache.flink.table.client.SqlClient", option, file);
    }

    /** Runs a script that must succeed. Each INSERT is waited for. */
    public String sql(String script) throws Exception {
        String output = trySql("SET 'table.dml-sync' = 'true';\n" + script);
        assertThat(output).doesNotContain("[ERROR]");
        return output;
    }

    /** {@code flink run}, with these arguments. */
    public String run(String... args) throws Exception {
        ProcessBuilder client = java(List.of(), "OFF", List.of(), "org.apache.flink.client.cli.CliFrontend", "run");
        client.command().addAll(List.of(args));
        return Processes.run(client, 0);
    }

    /** Compiles a class {@code Shown} against the lib folder alone, and returns it as a job's jar. */
    public Path jobJar(String source) throws IOException {
        Path classes = Files.createTempDirectory(folder, "job");
        Path file = Files.writeString(classes.resolve("Shown.java"), source);
        Path jar = Path.of(classes + ".jar");
        tool("javac", "-proc:none", "-nowarn", "-cp", classPath(lib.stream()), file.toString());
        tool("jar", "--create", "--file=" + jar, "--main-class=Shown", "-C", classes.toString(), ".");
        return jar;
    }

    private static void tool(String name, String... args) {
        assertThat(java.util.spi.ToolProvider.findFirst(name).orElseThrow().run(System.out, System.err, args))
                .as("the exit code of " + name)
                .isZero();
    }

    private ProcessBuilder java(List<Path> more, String logLevel, List<String> options, String... mainAndArgs) {
        List<String> words = new ArrayList<>(options);
        Stream.of(OPENED.split(" ")).forEach(name -> words.add("--add-opens=java.base/" + name + "=ALL-UNNAMED"));
        words.addAll(List.of(
                "--add-exports=java.base/sun.net.util=ALL-UNNAMED",
                "-XX:ActiveProcessorCount=2",
                "-Dlog4j2.level=" + logLevel,
                "-Djava.io.tmpdir=" + folder,
                "-Duser.home=" + folder));
        words.addAll(List.of(mainAndArgs));
        ProcessBuilder java =
                Processes.java(classPath(Stream.concat(lib.stream(), more.stream())), words.toArray(String[]::new));
        java.environment().keySet().removeIf(name -> name.matches("(HADOOP|AWS|FLINK)_.*"));
        java.environment().put("AWS_EC2_METADATA_DISABLED", "true");
        // No address, so that a client without its endpoint fails rather than go to Amazon.
        java.environment().put("AWS_ENDPOINT_URL", "none");
        java.environment().put("FLINK_CONF_DIR", folder.toString());
        java.environment().put("FLINK_PLUGINS_DIR", stock.resolve("plugins").toString());
        return java.directory(folder.toFile());
    }
}
