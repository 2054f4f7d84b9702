package io.flinkdelta.e2e.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** A topic on a real broker, in a JVM of its own. The broker's log is target/kafka.log. */
public final class KafkaTopic implements AutoCloseable {
    public static final String NAME = "events";

    private final String port = Integer.toString(Ports.reserve());
    private final Process broker;
    private final PrintStream records;

    /** Returns while the broker starts. */
    public KafkaTopic(Path folder) throws IOException {
        Path built = Processes.PROJECT.resolve("e2e-tests/servers/target");
        broker = Processes.unverifiedJava(
                        built.resolve("test-classes")
                                + File.pathSeparator
                                + Files.readString(built.resolve("classpath.txt")),
                        "-Xmx512m",
                        "io.flinkdelta.e2e.servers.KafkaServer",
                        Files.createDirectories(folder).toString(),
                        NAME,
                        port,
                        Integer.toString(Ports.reserve()))
                .redirectError(
                        Processes.PROJECT.resolve("e2e-tests/target/kafka.log").toFile())
                .start();
        records = new PrintStream(broker.getOutputStream(), true, UTF_8);
    }

    public void awaitCreated() {
        assertThat(broker.inputReader(UTF_8).lines().anyMatch("Topic created"::equals))
                .as("whether the broker started")
                .isTrue();
    }

    public String brokers() {
        return "127.0.0.1:" + port;
    }

    public void send(String record) {
        records.println(record);
    }

    /** Waits until the broker has answered for all that was sent, and returns how many records it has stored. */
    public long awaitStored() throws IOException {
        records.println();
        String answer = broker.inputReader(UTF_8).readLine();
        assertThat(answer).as("the broker's answer").isNotNull();
        return Long.parseLong(answer);
    }

    @Override
    public void close() {
        StockCluster.kill(broker);
    }
}
