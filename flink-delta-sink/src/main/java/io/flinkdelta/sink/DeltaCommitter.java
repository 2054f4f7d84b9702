package io.flinkdelta.sink;

import io.flinkdelta.log.AddFile;
import io.flinkdelta.log.DeltaTable;
import io.flinkdelta.log.LogUpkeep;
import io.flinkdelta.log.Snapshot;
import io.flinkdelta.log.TableProperty;
import io.flinkdelta.log.Transaction;
import io.flinkdelta.storage.Storage;
import io.flinkdelta.storage.UriPaths;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.flink.api.connector.sink2.Committer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Publishes each pending commit once, by compare-and-set on the sink's {@code txn} record.
 *
 * <p>It relies on Flink to hand commits over in order, only after their checkpoint is complete, and again after a
 * restore. Every failure is thrown: Flink drops a commit that is merely signalled as failed, and carries on.
 */
final class DeltaCommitter implements Committer<PendingCommit> {
    private static final Logger LOG = LoggerFactory.getLogger(DeltaCommitter.class);

    private final SinkSettings settings;
    private final Storage storage;
    private final long restoredCheckpointId;
    private final DeltaTable table;
    private final LogUpkeep upkeep;

    /** Reads nothing yet: Flink runs a committer beside every writer, and only one gets commits. */
    DeltaCommitter(SinkSettings settings, Storage storage, OptionalLong restoredCheckpointId) {
        this.settings = settings;
        this.storage = storage;
        this.restoredCheckpointId = restoredCheckpointId.orElse(-1);
        this.table = new DeltaTable(storage);
        this.upkeep = new LogUpkeep(table.log(), settings.path().toString());
    }

    @Override
    public void commit(Collection<CommitRequest<PendingCommit>> requests) throws IOException {
        for (CommitRequest<PendingCommit> request : requests) {
            if (!publish(request.getCommittable())) {
                request.signalAlreadyCommitted();
            }
        }
    }

    /** Returns whether this call wrote the commit; if not, it was in the table already. */
    boolean publish(PendingCommit commit) throws IOException {
        return settings.reporting(() -> {
            Transaction change = commit.toTransaction(commit.appId());
            OptionalLong version;
            try {
                version = table.commit(change, base -> isDue(commit, base) && filesExist(change));
            } catch (BrokenChainException broken) {
                version = replay(commit, broken);
            }
            report(commit, change, version);
            return version.isPresent();
        });
    }

    private boolean isDue(PendingCommit commit, Snapshot base) {
        if (!commit.tableId().equals(base.metadata().id())) {
            throw BrokenChainException.replaced(
                    commit.tableId(), base.metadata().id());
        }
        ChainLink last = ChainLink.lastIn(base, commit.appId());
        if (last.equals(commit.link())) {
            return false;
        }
        if (last.equals(ChainLink.START) && (!commit.previous().equals(last) || mayHaveExpired(commit, base))) {
            throw BrokenChainException.expired(commit.appId());
        }
        if (last.equals(commit.previous())) {
            return true;
        }
        if (last.sequence() < commit.previous().sequence()) {
            throw BrokenChainException.rolledBack(commit.previous(), last);
        }
        // A later commit of the same state got in, and so this one before it. Were it another job's, the aggregator
        // would refuse the state; where it is told not to, the log has to be searched.
        if (isRestored(commit) && last.sequence() > commit.link().sequence() && !settings.allowReplay()) {
            return false;
        }
        throw BrokenChainException.movedOn(commit.previous(), last);
    }

    private boolean isRestored(PendingCommit commit) {
        return commit.checkpointId() <= restoredCheckpointId;
    }

    /** Whether an earlier attempt may have made this commit so long ago that the table has forgotten it. */
    private boolean mayHaveExpired(PendingCommit commit, Snapshot base) {
        Duration retention = base.state().get(TableProperty.TRANSACTION_RETENTION);
        return isRestored(commit) && System.currentTimeMillis() - commit.createdAt() >= retention.toMillis();
    }

    /** Where the chain says nothing of a commit and the user accepts repeats, makes it unless the log names its files. */
    private OptionalLong replay(PendingCommit commit, BrokenChainException broken) throws IOException {
        Snapshot known = table.lastRead().orElseThrow();
        if (!settings.allowReplay() || !commit.tableId().equals(known.metadata().id())) {
            throw broken;
        }
        Transaction change =
                commit.toTransaction(commit.appId() + "-replay-" + commit.link().toVersion());
        List<AddFile> files = change.addedFiles();
        boolean passedLongAgo = ChainLink.lastIn(known, commit.appId()).sequence()
                        > commit.link().sequence()
                && firstMissing(change).isPresent();
        if (files.isEmpty() || passedLongAgo) {
            return OptionalLong.empty();
        }
        return table.commit(change, base -> !table.log().mentions(files.get(0).path()) && filesExist(change));
    }

    private boolean filesExist(Transaction change) throws IOException {
        Optional<AddFile> missing = firstMissing(change);
        if (missing.isPresent()) {
            throw BrokenChainException.vanished(missing.get().path());
        }
        return true;
    }

    private Optional<AddFile> firstMissing(Transaction change) throws IOException {
        for (AddFile file : change.addedFiles()) {
            if (storage.stat(UriPaths.decode(file.path()))
                    .filter(found -> found.size() == file.size())
                    .isEmpty()) {
                return Optional.of(file);
            }
        }
        return Optional.empty();
    }

    private void report(PendingCommit commit, Transaction change, OptionalLong written) {
        Snapshot base = table.lastRead().orElseThrow();
        if (written.isPresent()) {
            LOG.info(
                    "Committed checkpoint {} with {} files as version {} of {}",
                    commit.checkpointId(),
                    change.addedFiles().size(),
                    written.getAsLong(),
                    settings.path());
        } else {
            LOG.info("Checkpoint {} is already in {}", commit.checkpointId(), settings.path());
        }
        upkeep.onCommit(written.orElse(base.version()), base.state());
    }

    @Override
    public void close() {
        upkeep.close();
    }
}
