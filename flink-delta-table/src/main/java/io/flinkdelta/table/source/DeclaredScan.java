package io.flinkdelta.table.source;

import io.flinkdelta.DeltaException;
import io.flinkdelta.read.ReadOutput;
import io.flinkdelta.storage.TablePath;
import io.flinkdelta.table.compat.OperatorUid;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.jspecify.annotations.Nullable;

/**
 * What a scan has from its table's declaration and from the session, before the planner pushes anything down.
 *
 * @param path is called only once the factory has returned, since Flink repeats the options of a factory that fails
 * @param options those of the WITH clause and the hint that concern a read
 * @param checkPlan fails if Flink's plan would lose this scan's hint or a time travel. A program can make a scan long
 *     before the plan that has it, so the check runs in the methods that the optimizer calls.
 */
@Internal
public record DeclaredScan(
        ResolvedCatalogTable table,
        Supplier<TablePath> path,
        Map<String, String> options,
        @Nullable Integer parallelism,
        ZoneId sessionZone,
        boolean inBatchJob,
        SessionVersions session,
        ScanOutput decision,
        Runnable checkPlan) {
    ReadOutput output() {
        return decision.of(this);
    }

    /**
     * Whether a batch job reads the rows of one version. Only then may the source make an operator of the query needless.
     * A streaming job would not find its state in an earlier savepoint, since Flink derives the ids from the job's shape.
     */
    boolean readsRowsInBatch() {
        return inBatchJob && output() == ReadOutput.ROWS;
    }

    /** The value of {@code scan.uid}. A batch job has no state to find by it. */
    Optional<String> uid() {
        try {
            return OperatorUid.in(table.getOptions(), OperatorUid.SCAN).filter(uid -> !inBatchJob);
        } catch (DeltaException e) {
            throw e.inTable(path.get());
        }
    }

    /** The columns of the declared primary key; none without one. */
    List<String> key() {
        return schema().getPrimaryKey().stream()
                .flatMap(key -> key.getColumns().stream())
                .toList();
    }

    ResolvedSchema schema() {
        return table.getResolvedSchema();
    }
}
