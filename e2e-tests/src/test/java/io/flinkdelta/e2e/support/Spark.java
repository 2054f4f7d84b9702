package io.flinkdelta.e2e.support;

import java.io.File;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Delta Spark, in one JVM that all tests share and that ends with theirs. Its log is target/spark.log. */
public final class Spark implements AutoCloseable {
    private static Spark shared;

    private final ObjectOutputStream requests;
    private final ObjectInputStream replies;

    /** Runs a statement in which {@code $table} stands for the table. */
    public static List<List<Object>> sql(Path table, String statement) throws Exception {
        return sql(statement.replace("$table", "delta.`" + table + "`"));
    }

    public static synchronized List<List<Object>> sql(String statement) throws Exception {
        if (shared == null) {
            shared = new Spark();
        }
        return shared.run(statement);
    }

    @SuppressWarnings("unchecked")
    public synchronized List<List<Object>> run(String statement) throws Exception {
        requests.writeObject(statement);
        requests.flush();
        Object reply = replies.readObject();
        if (reply instanceof String error) {
            throw new IllegalStateException(error);
        }
        return (List<List<Object>>) reply;
    }

    @Override
    public void close() throws IOException {
        requests.close();
    }

    /** Starts a JVM of its own, for settings that a running Spark cannot change. Each is {@code key=value}. */
    public Spark(String... settings) throws IOException {
        Path built = Processes.PROJECT.resolve("e2e-tests/spark/target");
        List<String> words = new ArrayList<>(List.of("-Xmx2g", "-Xmn512m", "-XX:ReservedCodeCacheSize=256m"));
        for (String opened : List.of(
                "java.lang",
                "java.lang.invoke",
                "java.net",
                "java.nio",
                "java.util",
                "sun.nio.ch",
                "sun.util.calendar")) {
            words.add("--add-opens=java.base/" + opened + "=ALL-UNNAMED");
        }
        Stream.of(settings).forEach(setting -> words.add("-D" + setting));
        words.add("io.flinkdelta.e2e.spark.SparkServer");
        ProcessBuilder server = Processes.unverifiedJava(
                        built.resolve("test-classes")
                                + File.pathSeparator
                                + Files.readString(built.resolve("classpath.txt")),
                        words.toArray(String[]::new))
                .directory(built.toFile())
                .redirectError(Redirect.appendTo(
                        Processes.PROJECT.resolve("e2e-tests/target/spark.log").toFile()));
        server.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
        Process process = server.start();
        requests = new ObjectOutputStream(process.getOutputStream());
        replies = new ObjectInputStream(process.getInputStream());
    }
}
