package io.flinkdelta.sink;

import java.nio.file.Path;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.configuration.GlobalConfiguration;

/** Flink's temporary folders. A sink writer's context does not offer them, so they are read as the TaskManager did. */
final class SpillFolders {
    private SpillFolders() {}

    static Path forSubtask(int subtask) {
        String[] folders = ConfigurationUtils.parseTempDirectories(GlobalConfiguration.loadConfiguration());
        return Path.of(folders[subtask % folders.length]);
    }
}
