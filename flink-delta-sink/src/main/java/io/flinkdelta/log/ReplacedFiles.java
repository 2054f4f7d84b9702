package io.flinkdelta.log;

import java.io.IOException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import java.util.function.Predicate;

/**
 * The live files that an overwrite removes. The whole table is read once; after a lost race only the new commits are,
 * or an overwrite of a large table would never catch up with a streaming job beside it.
 */
final class ReplacedFiles {
    private final Predicate<AddFile> replaced;
    private final Map<UUID, AddFile> files = new LinkedHashMap<>();
    private long version = -1;

    ReplacedFiles(Predicate<AddFile> replaced) {
        this.replaced = replaced;
    }

    Collection<AddFile> at(long target, DeltaLog log) throws IOException {
        if (version < 0) {
            files.clear();
            log.replayFiles(target, this::apply);
            version = target;
        }
        for (; version < target; version++) {
            log.readCommit(version + 1, action -> {
                if (action instanceof FileAction file) {
                    apply(file);
                }
            });
        }
        return files.values();
    }

    private void apply(FileAction action) {
        if (action instanceof AddFile file && replaced.test(file)) {
            files.put(DeltaLog.identity(file), file.withoutSpareStatistics());
        } else if (action instanceof RemoveFile) {
            files.remove(DeltaLog.identity(action));
        }
    }
}
