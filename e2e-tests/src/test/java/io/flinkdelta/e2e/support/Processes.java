package io.flinkdelta.e2e.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.function.Executable;

/** Other programs that the tests start. */
public final class Processes {
    public static final Path PROJECT = Path.of(System.getProperty("project.root", "."));

    private Processes() {}

    /** A JVM that favours a quick start. The options come before the main class. */
    public static ProcessBuilder java(String classPath, String... optionsAndMain) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                classPath));
        command.addAll(List.of(optionsAndMain));
        return new ProcessBuilder(command);
    }

    /** A JVM with the tests' class path, a 256 MB heap and little direct memory. */
    public static ProcessBuilder smallJava(Class<?> main, String... args) {
        ProcessBuilder java = java(
                System.getProperty("java.class.path"),
                "-XX:TieredStopAtLevel=4",
                "-Xmx256m",
                "-XX:MaxDirectMemorySize=128m",
                "-XX:+ExitOnOutOfMemoryError",
                "--add-opens=java.base/java.nio=ALL-UNNAMED",
                main.getName());
        java.command().addAll(List.of(args));
        return java;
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
