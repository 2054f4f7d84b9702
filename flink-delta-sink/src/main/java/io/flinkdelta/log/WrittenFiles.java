package io.flinkdelta.log;

import java.util.List;

/** Finished data files that are not yet in the log, with what their writer assumed of the table. */
public record WrittenFiles(FileLayout layout, List<AddFile> files) {
    public WrittenFiles {
        files = List.copyOf(files);
    }
}
