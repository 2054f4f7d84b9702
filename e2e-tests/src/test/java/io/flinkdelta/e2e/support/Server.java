package io.flinkdelta.e2e.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;

/** A metastore's server, as a process on loopback. A test that starts one is skipped unless it is installed. */
public final class Server implements AutoCloseable {
    private final int port;
    private final Process process;

    private Server(ProcessBuilder program, int port, Path folder) throws Exception {
        Path output = folder.resolve("server.log");
        this.port = port;
        this.process = program.directory(folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        Runtime.getRuntime().addShutdownHook(new Thread(this::close));
        Cluster.await("the port " + port, () -> !process.isAlive() || listens());
        assertThat(process.isAlive()).as(Files.readString(output)).isTrue();
    }

    /** A Hive Metastore on a database in memory. Its own warehouse is in the folder. */
    public static Server hive(Path folder) throws Exception {
        String classPath = System.getProperty("hive.classpath", "");
        assumeFalse(classPath.isEmpty(), "The Hive Metastore is not installed");
        int port = Ports.reserve();
        String settings = """
                metastore.thrift.bind.host=127.0.0.1
                metastore.thrift.port=%d
                metastore.warehouse.dir=file://%s/warehouse
                javax.jdo.option.ConnectionURL=jdbc:derby:memory:hms;create=true
                datanucleus.schema.autoCreateAll=true
                metastore.schema.verification=false
                metastore.expression.proxy=org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy
                metastore.task.threads.always=org.apache.hadoop.hive.metastore.events.EventCleanerTask
                metastore.housekeeping.leader.election=host
                metastore.housekeeping.threads.on=false
                metastore.compactor.initiator.on=false
                metastore.compactor.cleaner.on=false
                metastore.metrics.enabled=false
                metastore.try.direct.sql=false
                """.formatted(port, folder);
        Files.writeString(
                folder.resolve("metastore-site.xml"),
                "<configuration>"
                        + settings.replaceAll("(.+?)=(.*)", "<property><name>$1</name><value>$2</value></property>")
                        + "</configuration>");
        return new Server(
                Processes.unverifiedJava(
                        folder + File.pathSeparator + Files.readString(Path.of(classPath)),
                        "-Xmx512m",
                        "org.apache.hadoop.hive.metastore.HiveMetaStore"),
                port,
                folder);
    }

    /** Unity Catalog on a database in memory. It vends dummy keys for {@link Unity#BUCKET}, and by default asks for no token. */
    public static Server unity(Path folder, String furtherSettings) throws Exception {
        assumeFalse(System.getProperty("unity.build", "").isEmpty(), "Unity Catalog is not installed");
        Path built = Path.of(System.getProperty("unity.build"));
        Path settings = Files.createDirectories(folder.resolve("etc/conf"));
        Files.writeString(settings.resolve("server.properties"), """
                server.env=dev
                s3.bucketPath.0=s3://%s
                s3.region.0=us-east-1
                s3.accessKey.0=dummy-key
                s3.secretKey.0=dummy-secret
                s3.sessionToken.0=dummy-token
                """.formatted(Unity.BUCKET) + furtherSettings);
        Files.writeString(settings.resolve("hibernate.properties"), """
                hibernate.connection.driver_class=org.h2.Driver
                hibernate.connection.url=jdbc:h2:mem:uc;DB_CLOSE_DELAY=-1
                hibernate.hbm2ddl.auto=update
                """);
        int port = Ports.reserve();
        ProcessBuilder server = Processes.unverifiedJava(
                built.resolve("test-classes") + File.pathSeparator + Files.readString(built.resolve("classpath.txt")),
                "-Xmx512m",
                "io.flinkdelta.e2e.unity.UnityServer",
                Integer.toString(port));
        server.environment().put("AWS_EC2_METADATA_DISABLED", "true");
        return new Server(server, port, folder);
    }

    /** moto, an emulator of Amazon's services. */
    public static Server moto(Path folder) throws Exception {
        String binary = System.getProperty("moto.binary", "");
        assumeFalse(binary.isEmpty(), "moto is not installed");
        int port = Ports.reserve();
        ProcessBuilder moto = new ProcessBuilder(binary, "-H", "127.0.0.1", "-p", Integer.toString(port));
        moto.environment().put("AWS_EC2_METADATA_DISABLED", "true");
        return new Server(moto, port, folder);
    }

    private boolean listens() {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            return socket.isConnected();
        } catch (IOException notYet) {
            return false;
        }
    }

    public int port() {
        return port;
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
