package io.flinkdelta.e2e.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;

/** Other programs that the tests start. */
public final class Processes {
    public static final Path PROJECT =
            Path.of(System.getProperty("project.root", "")).toAbsolutePath();

    private Processes() {}

    /** A JVM that favours a quick start. The options come before the main class. */
    public static ProcessBuilder java(String classPath, String... optionsAndMain) {
        return command(classPath, List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"), List.of(optionsAndMain));
    }

    /** The same for another project's program, whose classes need not be verified. */
    public static ProcessBuilder unverifiedJava(String classPath, String... optionsAndMain) {
        ProcessBuilder java = java(classPath, optionsAndMain);
        java.command().addAll(1, List.of("-XX:+UnlockDiagnosticVMOptions", StockCluster.UNVERIFIED));
        return java;
    }

    /** A JVM with the tests' class path, and the usual compiler and collector. */
    public static ProcessBuilder testJava(List<String> options, Class<?> main, String... args) {
        List<String> words = new ArrayList<>(List.of(
                "-XX:+ExitOnOutOfMemoryError",
                "-XX:NativeMemoryTracking=summary",
                "--add-opens=java.base/java.nio=ALL-UNNAMED",
                "--add-opens=java.base/java.util=ALL-UNNAMED",
                "--add-opens=java.base/java.lang=ALL-UNNAMED",
                main.getName()));
        words.addAll(List.of(args));
        return command(System.getProperty("java.class.path"), options, words);
    }

    /** The same, with a 256 MB heap and little direct memory. */
    public static ProcessBuilder smallJava(Class<?> main, String... args) {
        return testJava(List.of("-Xmx256m", "-XX:MaxDirectMemorySize=128m"), main, args);
    }

    private static ProcessBuilder command(String classPath, List<String> options, List<String> rest) {
        List<String> java =
                List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-cp", classPath);
        return new ProcessBuilder(
                Stream.of(java, options, rest).flatMap(List::stream).collect(Collectors.toList()));
    }

    /** The body of a main method. The cluster's threads would keep the JVM alive. */
    public static void exitAfter(Executable main) {
        try {
            main.execute();
            System.exit(0);
        } catch (Throwable e) {
            e.printStackTrace();
            System.exit(1);
        }
    }

    /** Runs a program to its end, and returns all that it printed. */
    public static String run(ProcessBuilder program, int expectedExitCode) throws Exception {
        Process process = program.redirectErrorStream(true).start();
        try {
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);
            assertThat(process.waitFor()).as(output).isEqualTo(expectedExitCode);
            return output;
        } finally {
            process.destroyForcibly();
        }
    }
}
