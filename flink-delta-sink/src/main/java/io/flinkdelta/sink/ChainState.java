package io.flinkdelta.sink;

import io.flinkdelta.log.WrittenFiles;
import java.util.List;

/**
 * What the aggregator keeps in a checkpoint.
 *
 * @param last the last commit that it emitted, at {@code lastAt} in epoch milliseconds
 * @param held files that wait for the end of the input
 * @param overwritten whether it has emitted the job's overwrite, which must not happen twice
 */
record ChainState(
        String tableId, String appId, ChainLink last, long lastAt, List<WrittenFiles> held, boolean overwritten) {

    static ChainState start(String tableId, String appId) {
        return new ChainState(tableId, appId, ChainLink.START, 0, List.of(), false);
    }

    ChainState holding(List<WrittenFiles> files) {
        return new ChainState(tableId, appId, last, lastAt, files, overwritten);
    }

    /** The same files to commit, under an identity that the table has never seen. */
    ChainState restartedAs(String newAppId) {
        return new ChainState(tableId, newAppId, ChainLink.START, 0, held, overwritten);
    }
}
