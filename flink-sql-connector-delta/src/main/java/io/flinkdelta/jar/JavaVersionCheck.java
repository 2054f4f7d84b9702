package io.flinkdelta.jar;

import java.util.Collections;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.factories.Factory;

/**
 * Refuses a Java that is too old for the connector's classes, with the remedy. Flink loads every factory as a SQL
 * session starts, and this one, which creates nothing, is the jar's first. It alone is compiled for Java 8, on which
 * Flink 1.20 still runs.
 */
@Internal
public final class JavaVersionCheck implements Factory {
    private static final double CLASSES_OF_JAVA_17 = 61;

    public JavaVersionCheck() {
        if (Double.parseDouble(System.getProperty("java.class.version")) < CLASSES_OF_JAVA_17) {
            throw new IllegalStateException(
                    "The Delta connector needs Java 17 or 21, and this is Java "
                            + System.getProperty("java.version")
                            + ". Set JAVA_HOME or env.java.home on the cluster and its clients, or remove the connector's jar.");
        }
    }

    @Override
    public String factoryIdentifier() {
        return "delta-java-version-check";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Collections.emptySet();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Collections.emptySet();
    }
}
