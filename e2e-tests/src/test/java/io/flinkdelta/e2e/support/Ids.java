package io.flinkdelta.e2e.support;

import io.flinkdelta.sink.DeltaSink;
import io.flinkdelta.sink.DeltaSinkBuilder;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;

/** The simplest table that shows a lost or doubled row: an id, and a partition that follows from it. */
public final class Ids {
    public static final String COLUMNS = "id BIGINT, p INT";
    public static final RowType TYPE = Rows.type(COLUMNS);

    private Ids() {}

    public static DeltaSinkBuilder<RowData> sink(Path table) {
        return DeltaSink.forRowData(FaultyStorage.uri(table), TYPE).withPartitionColumns("p");
    }

    public static List<Object> row(long id) {
        return Rows.row(id, (int) (id % 3));
    }

    /** The rows of ranges, each given by its first id and the one after its last. */
    public static List<List<Object>> rows(long... bounds) {
        return IntStream.range(0, bounds.length / 2)
                .mapToObj(range -> LongStream.range(bounds[2 * range], bounds[2 * range + 1]))
                .flatMap(ids -> ids.mapToObj(Ids::row))
                .toList();
    }

    public static DataStream<RowData> toRows(DataStream<Long> ids) {
        return ids.map(id -> Rows.toRowData(TYPE, row(id)), InternalTypeInfo.of(TYPE));
    }

    /** Asserts that Kernel reads each id of the ranges once, and no other. */
    public static void assertHolds(Path table, long... bounds) throws IOException {
        Engines.assertSameRows("Kernel", Kernel.read(table), rows(bounds));
    }
}
