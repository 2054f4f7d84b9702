package io.flinkdelta.e2e.benchmark;

import io.flinkdelta.e2e.support.Processes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.util.FileUtils;

/** The entry of {@code e2e-tests/benchmark}. docs/performance.md has the method. */
public final class Benchmark {
    private Benchmark() {}

    public static void main(String[] args) {
        Processes.exitAfter(() -> {
            for (String part : args.length == 0 ? List.of("write", "log") : List.of(args)) {
                Path folder = Files.createTempDirectory("flink-delta-benchmark");
                try {
                    run(part, folder);
                } finally {
                    FileUtils.deleteDirectory(folder.toFile());
                }
            }
        });
    }

    private static void run(String part, Path folder) throws Exception {
        switch (part) {
            case "write" -> new WriteBenchmark(folder, Integer.getInteger("rows", 3_000_000)).run();
            case "log" ->
                System.out.print(
                        Processes.run(Processes.smallJava(LogBenchmark.class, folder.toString(), "3", "40"), 0));
            default -> throw new IllegalArgumentException("The parts are 'write' and 'log', not '" + part + "'");
        }
    }
}
