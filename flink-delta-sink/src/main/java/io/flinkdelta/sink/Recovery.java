package io.flinkdelta.sink;

import io.flinkdelta.log.AddFile;
import java.io.Serializable;

/**
 * What the user allows after a restore that cannot be exact.
 *
 * @param allowReplay whether rows may repeat
 * @param discardUpTo the last checkpoint whose files may be given up, if they cannot be committed
 */
record Recovery(boolean allowReplay, long discardUpTo) implements Serializable {

    /** The way out for a commit that cannot be made. */
    static String discardAdvice(PendingCommit commit) {
        long rows = commit.files().stream().mapToLong(AddFile::countRows).sum();
        return " To give up its " + rows + " rows instead, restore with '" + DeltaOptions.DISCARD_CHECKPOINT.key()
                + "' = '" + commit.checkpointId() + "'.";
    }
}
