package io.flinkdelta.table.source;

import io.flinkdelta.read.AddressColumn;
import io.flinkdelta.read.DynamicPruning;
import io.flinkdelta.read.ReadOutput;
import io.flinkdelta.read.ReadSpec;
import io.flinkdelta.read.ResolvedRead;
import io.flinkdelta.table.compat.ComputedColumns;
import io.flinkdelta.table.compat.ShuffledLookups;
import io.flinkdelta.table.compat.UpdateExpressions;
import io.flinkdelta.table.lookup.LookupJoin;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.RowLevelModificationScanContext;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsDynamicFiltering;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsLimitPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
import org.apache.flink.table.connector.source.abilities.SupportsRowLevelModificationScan;
import org.apache.flink.table.connector.source.abilities.SupportsStatisticReport;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.plan.stats.TableStats;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** A Delta table in a query. It reads only the columns and files that the query needs. */
@Internal
public sealed class DeltaTableSource
        implements ScanTableSource,
                LookupTableSource,
                ShuffledLookups,
                SupportsProjectionPushDown,
                SupportsFilterPushDown,
                SupportsLimitPushDown,
                SupportsReadingMetadata,
                SupportsStatisticReport,
                SupportsDynamicFiltering,
                SupportsRowLevelModificationScan
        permits AggregatingTableSource, WatermarkedTableSource {
    final DeclaredScan scan;
    PushDowns pushed;

    /**
     * The joins that may yet be asked for their partitioner, newest first. The planner asks for a join's function, plans
     * its input, and then asks for the partitioner without naming the keys again. That input can join this source too.
     */
    private final Deque<LookupJoin> shuffledJoins = new ArrayDeque<>();

    /** Null unless a join prunes this scan. The planner sets it last, and makes no copy afterwards. */
    private @Nullable PruningKeys pruningKeys;

    /** Null except while the planner adds the address to a target that has computed columns. */
    private @Nullable ComputedColumns computedColumns;

    public DeltaTableSource(DeclaredScan scan) {
        this(PushDowns.none(scan));
    }

    DeltaTableSource(PushDowns pushed) {
        this.scan = pushed.scan();
        this.pushed = pushed;
    }

    @Override
    public ChangelogMode getChangelogMode() {
        scan.checkPlan().run();
        return scan.output() == ReadOutput.CHANGELOG ? ChangelogMode.all() : ChangelogMode.insertOnly();
    }

    @Override
    public boolean supportsNestedProjection() {
        return pushed.takesNestedFields();
    }

    @Override
    public void applyProjection(int[][] projectedFields, DataType producedDataType) {
        pushed = pushed.withColumns((RowType) producedDataType.getLogicalType());
    }

    @Override
    public Map<String, DataType> listReadableMetadata() {
        Map<String, DataType> types = PastColumns.of(scan.schema());
        types.putAll(ChangeMetadata.types());
        if (pushed.offersAddress()) {
            TargetScan.ADDRESS.forEach(column -> types.put(column.getName(), column.getDataType()));
            // The planner lists the keys once for each column that it is about to add.
            if (computedColumns == null) {
                computedColumns = ComputedColumns.beforeNewScan(scan.schema());
            }
        }
        return types;
    }

    @Override
    public void applyReadableMetadata(List<String> keys, DataType producedDataType) {
        pushed = pushed.withColumns((RowType) producedDataType.getLogicalType());
        if (AddressColumn.isAnyAmong(keys)) {
            TargetScan.note(scan);
            TargetScan.requireNewestRows(scan.table().getOptions(), scan.path().get());
        }
        if (computedColumns != null) {
            computedColumns.afterNewScan();
            computedColumns = null;
        }
    }

    /** The planner calls this for each scan of a DELETE or an UPDATE. The context may be another connector's. */
    @Override
    public @Nullable RowLevelModificationScanContext applyRowLevelModificationScan(
            RowLevelModificationType statement, @Nullable RowLevelModificationScanContext context) {
        if (statement == RowLevelModificationType.UPDATE) {
            UpdateExpressions.replaceUnusedCopy();
        }
        pushed = pushed.offeringAddress();
        TargetScan.note(scan);
        return context;
    }

    @Override
    public Result applyFilters(List<ResolvedExpression> conditions) {
        Conditions sorted = Conditions.sort(conditions, pushed);
        pushed = pushed.withConditions(sorted);
        return Result.of(sorted.accepted(), sorted.remaining());
    }

    @Override
    public void applyLimit(long rows) {
        pushed = pushed.withLimit(rows);
    }

    @Override
    public TableStats reportStatistics() {
        return ScanStatistics.of(pushed);
    }

    @Override
    public List<String> listAcceptedFilterFields() {
        return PruningKeys.offeredBy(scan);
    }

    @Override
    public void applyDynamicFiltering(List<String> columns) {
        pruningKeys = PruningKeys.add(scan.session(), columns);
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        ReadSpec spec = pushed.spec(Optional.empty());
        CountPushDown count = pushed.count();
        if (count != null) {
            return new LazySourceProvider(() -> new CountSource(spec, scan.session(), count), 1);
        } else if (ResolvedRead.isBounded(spec) && scan.uid().isEmpty()) {
            return new LazySourceProvider(() -> source(spec), scan.parallelism());
        }
        // A WATERMARK that this source has not taken over, as in a plan that 0.2.0 compiled, stays with the planner.
        boolean hasWatermark = !scan.schema().getWatermarkSpecs().isEmpty();
        return OrderedScanProvider.ifNeeded(source(hasWatermark ? spec.withoutWatermarkHolds() : spec), scan);
    }

    /** Plans the read, with all that was pushed down. */
    final SqlSource source(ReadSpec spec) {
        DynamicPruning pruning = pruningKeys == null ? DynamicPruning.NONE : pruningKeys.finish(scan);
        return new SqlSource(spec, scan.session(), pushed.projection(), pushed.aggregates(), pruning);
    }

    @Override
    public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
        LookupJoin join = new LookupJoin(
                pushed.spec(Optional.empty()), pushed.projection(), scan.table().getOptions(), context);
        if (ShuffledLookups.areWanted(context)) {
            shuffledJoins.push(join);
        }
        return join.provider();
    }

    @Override
    public Partitioner partitioner() {
        return shuffledJoins.pop().partitioner();
    }

    @Override
    public DynamicTableSource copy() {
        return new DeltaTableSource(pushed);
    }

    @Override
    public String asSummaryString() {
        return "Delta";
    }
}
