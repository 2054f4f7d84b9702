package io.flinkdelta.table.source;

import io.flinkdelta.read.AddressColumn;
import io.flinkdelta.read.EventTime;
import io.flinkdelta.read.NestedProjection;
import io.flinkdelta.read.PartialAggregates;
import io.flinkdelta.read.PartitionColumns;
import io.flinkdelta.read.ReadSpec;
import io.flinkdelta.read.ResolvedRead;
import io.flinkdelta.scan.Filter;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * A scan with all that the planner has pushed into it so far. It is immutable, so the copies of a source share it.
 *
 * @param columns of the rows that the source emits, unless it aggregates them. Some may be {@link NestedFields}.
 * @param rowFilters those of the filters that the source must check on each row
 * @param filtersRows whether the source or the query checks a condition on each row, so that a limit cannot end the read
 * @param count null unless the log answers the query
 * @param aggregates null unless the readers aggregate the rows
 * @param offersAddress whether the scan may be the target of a DELETE or an UPDATE, which asks where each row is stored
 */
record PushDowns(
        DeclaredScan scan,
        RowType columns,
        List<Filter> filters,
        List<Filter> rowFilters,
        boolean filtersRows,
        long limit,
        @Nullable CountPushDown count,
        @Nullable PartialAggregates aggregates,
        boolean offersAddress) {
    static PushDowns none(DeclaredScan scan) {
        RowType columns = (RowType) scan.schema().toPhysicalRowDataType().getLogicalType();
        // The optimizer may create a target's scan anew, from a declaration to which it has added the address.
        boolean isTarget = AddressColumn.isAnyAmong(scan.schema().getColumnNames());
        return new PushDowns(scan, columns, List.of(), List.of(), false, ReadSpec.NO_LIMIT, null, null, isTarget);
    }

    PushDowns offeringAddress() {
        return new PushDowns(scan, columns, filters, rowFilters, filtersRows, limit, count, aggregates, true);
    }

    PushDowns withColumns(RowType produced) {
        return new PushDowns(scan, produced, filters, rowFilters, filtersRows, limit, count, aggregates, offersAddress);
    }

    PushDowns withConditions(Conditions conditions) {
        return new PushDowns(
                scan,
                columns,
                concat(filters, conditions.filters()),
                concat(rowFilters, conditions.rowFilters()),
                filtersRows
                        || !conditions.rowFilters().isEmpty()
                        || !conditions.remaining().isEmpty(),
                limit,
                count,
                aggregates,
                offersAddress);
    }

    private static List<Filter> concat(List<Filter> earlier, List<Filter> later) {
        return Stream.concat(earlier.stream(), later.stream()).toList();
    }

    PushDowns withLimit(long rows) {
        return new PushDowns(scan, columns, filters, rowFilters, filtersRows, rows, count, aggregates, offersAddress);
    }

    PushDowns withCount(CountPushDown counted) {
        return new PushDowns(
                scan, columns, filters, rowFilters, filtersRows, limit, counted, aggregates, offersAddress);
    }

    PushDowns withAggregates(PartialAggregates partial) {
        return new PushDowns(scan, columns, filters, rowFilters, filtersRows, limit, count, partial, offersAddress);
    }

    boolean takesNestedFields() {
        return scan.readsRowsInBatch() && new NestedFields(scan.schema()).canBePushedDown();
    }

    /** What makes the columns of those that are read; null if they are the same. */
    @Nullable
    NestedProjection projection() {
        return new NestedFields(scan.schema())
                .projectionTo(columns, new Filter.All(rowFilters))
                .orElse(null);
    }

    /** Those of the columns by which the table is partitioned, whatever its declaration says. */
    List<String> partitionColumnsInLog() {
        return PartitionColumns.namesIn(ResolvedRead.of(spec(Optional.empty())).plan());
    }

    /** The read that gives the rows. */
    ReadSpec spec(Optional<EventTime> eventTime) {
        scan.checkPlan().run();
        NestedFields nested = new NestedFields(scan.schema());
        return new ReadSpec(
                scan.path().get(),
                ChangeMetadata.namedByKey(nested.toRead(columns, new Filter.All(rowFilters)), scan.schema()),
                scan.options(),
                scan.sessionZone(),
                scan.key(),
                scan.output(),
                nested.unflatten(new Filter.All(filters)),
                filtersRows ? ReadSpec.NO_LIMIT : limit,
                type -> eventTime.filter(time -> !ChangeMetadata.declaredIn(scan.schema())
                        .contains(time.column().get(0))));
    }
}
