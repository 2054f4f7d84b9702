package io.flinkdelta.e2e.benchmark;

import java.util.ArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.table.data.binary.BinaryRowData;
import java.time.temporal.ChronoUnit;
import java.util.stream.Collectors;
import java.util.function.Consumer;
import org.apache.flink.table.data.GenericRowData;
import java.time.Instant;
import java.util.stream.IntStream;
import java.util.Iterator;
import io.flinkdelta.examples.LineItems;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import io.flinkdelta.e2e.support.Rows;
import org.apache.flink.table.data.StringData;
import java.util.function.Supplier;
import java.util.UUID;
import java.util.function.UnaryOperator;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;

/** Binary rows, made once and kept off the heap, so that neither their making nor their collection is measured. */
final class Workload {
    private static final int SEGMENT_BYTES = 4 << 20;

    private final RowType type;
    private final List<String> partitionColumns;
    private final int rows;
    private final List<MemorySegment> segments = new ArrayList<>();

    private Workload(RowType type, List<String> partitionColumns, int rows, Supplier<RowData> next) {
        this.type = type;
        this.partitionColumns = partitionColumns;
        this.rows = rows;
        RowDataSerializer serializer = new RowDataSerializer(type);
        int position = SEGMENT_BYTES;
        for (int i = 0; i < rows; i++) {
            BinaryRowData row = serializer.toBinaryRow(next.get());
            if (position + row.getSizeInBytes() + 2 * Long.BYTES > SEGMENT_BYTES) {
                segments.add(MemorySegmentFactory.allocateOffHeapUnsafeMemory(SEGMENT_BYTES));
                position = 0;
            }
            MemorySegment segment = segments.get(segments.size() - 1);
            segment.putInt(position, row.getSizeInBytes());
            row.getSegments()[0].copyTo(row.getOffset(), segment, position + Long.BYTES, row.getSizeInBytes());
            position += Long.BYTES + row.getSizeInBytes();
            segment.putInt(position, 0);
        }
    }

    /** TPC-H lineitem. With partitions, its last column deals the rows to them in turn. */
    static Workload lineitem(int rows, int partitions) {
        Iterator<RowData> items = LineItems.generate(rows);
        AtomicInteger count = new AtomicInteger();
        return new Workload(LineItems.TYPE, partitions == 0 ? List.of() : List.of(LineItems.PARTITION_COLUMN), rows, () -> {
            GenericRowData row = (GenericRowData) items.next();
            if (partitions > 0) {
                row.setField(row.getArity() - 1, count.getAndIncrement() % partitions);
            }
            return row;
        });
    }

    /** Events with nested rows, a map, an array and strings of high cardinality. A fifth of the values are null. */
    static Workload events(int rows) {
        RowType type = Rows.type("id BIGINT, ts TIMESTAMP_LTZ(6), visit STRING, url STRING, client ROW<id BIGINT, country STRING, device ROW<os STRING, width INT>>,"
                + " attributes MAP<STRING NOT NULL, STRING>, scores ARRAY<INT>, amount DOUBLE");
        Random random = new Random(1);
        UnaryOperator<Object> maybe = value -> random.nextInt(5) == 0 ? null : value;
        AtomicLong id = new AtomicLong();
        return new Workload(type, List.of(), rows, () -> {
            Map<Object, Object> attributes = new LinkedHashMap<>();
            random.ints(random.nextInt(7), 0, 30).forEach(key -> attributes.put("key" + key, maybe.apply("value" + random.nextInt(500))));
            return Rows.toRowData(type, Rows.row(
                    id.incrementAndGet(),
                    Instant.ofEpochSecond(1_700_000_000).plus(id.get() * 1000 + random.nextInt(5000), ChronoUnit.MICROS),
                    maybe.apply(new UUID(random.nextLong(), random.nextLong()).toString()),
                    maybe.apply("https://shop.example/items/" + random.nextInt(5_000_000) + "?from=" + random.nextInt(100)),
                    maybe.apply(Rows.row(maybe.apply(random.nextLong(1_000_000)), maybe.apply("country" + random.nextInt(200)),
                            maybe.apply(Rows.row(maybe.apply("os" + random.nextInt(6)), maybe.apply(320 * random.nextInt(12)))))),
                    maybe.apply(attributes),
                    maybe.apply(random.ints(random.nextInt(6), 0, 100).mapToObj(maybe::apply).toList()),
                    maybe.apply(random.nextInt(100_000) / 100.0)));
        });
    }

    /** 200 columns of four types, with ten to a million distinct values each. */
    static Workload wide(int rows) {
        List<String> types = List.of("INT", "BIGINT", "DOUBLE", "STRING");
        RowType type = Rows.type(IntStream.range(0, 200).mapToObj(i -> "c" + i + " " + types.get(i % 4)).collect(Collectors.joining(", ")));
        int[] distinct = {10, 100, 1000, 10, 1_000_000};
        Random random = new Random(1);
        return new Workload(type, List.of(), rows, () -> GenericRowData.of(IntStream.range(0, 200).mapToObj(i -> {
            int value = random.nextInt(distinct[i % 5]);
            return List.<Object>of(value, value * 1000L, value / 100.0, StringData.fromString("v" + value)).get(i % 4);
        }).toArray()));
    }

    /** The same rows, written without partitions. */
    Workload unpartitioned() {
        Workload same = new Workload(type, List.of(), 0, null);
        same.segments.addAll(segments);
        return same;
    }

    RowType type() {
        return type;
    }

    List<String> partitionColumns() {
        return partitionColumns;
    }

    int rows() {
        return rows;
    }

    /** Passes on one of some equal shares of the rows. */
    void forEach(long share, int shares, Consumer<RowData> out) {
        BinaryRowData row = new BinaryRowData(type.getFieldCount());
        for (int i = (int) share; i < segments.size(); i += shares) {
            MemorySegment[] segment = {segments.get(i)};
            for (int position = 0; segment[0].getInt(position) > 0; position += Long.BYTES + row.getSizeInBytes()) {
                row.pointTo(segment, position + Long.BYTES, segment[0].getInt(position));
                out.accept(row);
            }
        }
    }
}
