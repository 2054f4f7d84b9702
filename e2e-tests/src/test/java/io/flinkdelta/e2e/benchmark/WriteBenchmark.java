package io.flinkdelta.e2e.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.OperatingSystemMXBean;
import io.flinkdelta.e2e.support.Cluster;
import io.flinkdelta.e2e.support.Kernel;
import io.flinkdelta.examples.LineItems;
import io.flinkdelta.sink.DeltaSink;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.formats.parquet.row.ParquetRowDataBuilder;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.filesystem.bucketassigners.BasePathBucketAssigner;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.util.FileUtils;
import org.apache.hadoop.conf.Configuration;

/** The same job, of pre-generated TPC-H lineitem rows, into each sink in turn. */
final class WriteBenchmark {
    private static final int WARM_UP_ROUNDS = 2;
    private static final int ROUNDS = 5;
    private static final OperatingSystemMXBean PROCESS =
            ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

    /** Static, because a job's functions are serialized. */
    private static StoredRows input;

    private record Contender(String name, Function<Path, Sink<RowData>> sink, Samples speed, Samples seconds) {
        Contender(String name, Function<Path, Sink<RowData>> sink) {
            this(name, sink, new Samples(), new Samples());
        }
    }

    private final Path folder;
    private final int rows;
    private final Contender delta = new Contender("flink-delta", WriteBenchmark::deltaSink);
    private final Contender files = new Contender("filesystem", WriteBenchmark::fileSink);
    private final Contender ceiling = new Contender("discarding", path -> new DiscardingSink<>());

    WriteBenchmark(Path folder, int rows) {
        this.folder = folder;
        this.rows = rows;
    }

    private static Sink<RowData> deltaSink(Path path) {
        return DeltaSink.forRowData(path.toString(), LineItems.TYPE)
                .withOption("delta.parquet.compression.codec", "snappy")
                .build();
    }

    private static Sink<RowData> fileSink(Path path) {
        Configuration hadoop = new Configuration();
        hadoop.set("parquet.compression", "SNAPPY");
        return FileSink.forBulkFormat(
                        new org.apache.flink.core.fs.Path(path.toUri()),
                        ParquetRowDataBuilder.createWriterFactory(LineItems.TYPE, hadoop, true))
                .withBucketAssigner(new BasePathBucketAssigner<>())
                .build();
    }

    void run() throws Exception {
        input = new StoredRows(LineItems.TYPE, LineItems.generate(rows));
        List<Contender> contenders = List.of(delta, files, ceiling);
        for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
            for (Contender contender : contenders) {
                measure(contender, round >= 0);
            }
        }
        checkOutput();

        System.out.printf(Locale.ROOT, "%n%,d lineitem rows, Snappy, median (range) of %d rounds%n%n", rows, ROUNDS);
        System.out.println(
                "| Sink | Thousand rows per CPU-second | Against filesystem | Wall seconds | Bytes |\n|---|---|---|---|---|");
        for (Contender contender : contenders) {
            System.out.printf(
                    Locale.ROOT,
                    "| %s | %s | %.2f | %s | %,d |%n",
                    contender.name,
                    contender.speed.format("%,.0f"),
                    contender.speed.median() / files.speed.median(),
                    contender.seconds.format("%.2f"),
                    bytes(contender));
        }
        System.out.printf(
                Locale.ROOT,
                "%nOur files are %.3f times the size of the filesystem sink's.%n",
                (double) bytes(delta) / bytes(files));
        input = null;
    }

    private void measure(Contender contender, boolean counts) throws Exception {
        Path output = folder.resolve(contender.name);
        FileUtils.deleteDirectory(output.toFile());
        StreamExecutionEnvironment env = Cluster.env(1);
        env.fromSequence(0, 0)
                .<RowData>flatMap((once, out) -> input.forEach(out::collect), InternalTypeInfo.of(LineItems.TYPE))
                .sinkTo(contender.sink.apply(output));
        System.gc();

        long cpu = PROCESS.getProcessCpuTime();
        long wall = System.nanoTime();
        env.execute();
        if (counts) {
            contender.speed.add(rows / ((PROCESS.getProcessCpuTime() - cpu) / 1e9) / 1000);
            contender.seconds.add((System.nanoTime() - wall) / 1e9);
        }
    }

    private List<Path> dataFiles(Contender contender) throws IOException {
        try (Stream<Path> all = Files.walk(Files.createDirectories(folder.resolve(contender.name)))) {
            return all.filter(file -> file.getFileName().toString().startsWith("part-"))
                    .toList();
        }
    }

    private long bytes(Contender contender) throws IOException {
        return dataFiles(contender).stream()
                .mapToLong(file -> file.toFile().length())
                .sum();
    }

    /** Kernel must find the same rows in our table as in the files of Flink's own writer. */
    private void checkOutput() throws IOException {
        Path table = folder.resolve(delta.name);
        LongSummaryStatistics ours = new LongSummaryStatistics();
        LongSummaryStatistics theirs = new LongSummaryStatistics();
        Kernel.scan(Kernel.snapshot(table), row -> ours.accept(row.hashCode()));
        for (Path file : dataFiles(files)) {
            Kernel.scanParquet(file, table, row -> theirs.accept(row.hashCode()));
        }
        assertThat(ours.getCount()).isEqualTo(rows);
        assertThat(ours).hasToString(theirs.toString());
    }
}
