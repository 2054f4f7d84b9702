package io.flinkdelta.e2e.benchmark;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;

/** Binary rows, made once and kept in a few large arrays, so that neither their making nor their collection is timed. */
final class StoredRows {
    private static final int SEGMENT_BYTES = 32 << 20;

    private final int arity;
    private final List<MemorySegment> segments = new ArrayList<>();

    StoredRows(RowType type, Iterator<RowData> rows) {
        this.arity = type.getFieldCount();
        RowDataSerializer serializer = new RowDataSerializer(type);
        int position = SEGMENT_BYTES;
        while (rows.hasNext()) {
            BinaryRowData row = serializer.toBinaryRow(rows.next());
            if (position + row.getSizeInBytes() + 2 * Long.BYTES > SEGMENT_BYTES) {
                segments.add(MemorySegmentFactory.allocateUnpooledSegment(SEGMENT_BYTES));
                position = 0;
            }
            MemorySegment segment = segments.get(segments.size() - 1);
            segment.putInt(position, row.getSizeInBytes());
            row.getSegments()[0].copyTo(row.getOffset(), segment, position + Long.BYTES, row.getSizeInBytes());
            position += Long.BYTES + row.getSizeInBytes();
        }
    }

    void forEach(Consumer<RowData> out) {
        BinaryRowData row = new BinaryRowData(arity);
        for (MemorySegment segment : segments) {
            MemorySegment[] only = {segment};
            for (int position = 0; segment.getInt(position) > 0; position += Long.BYTES + row.getSizeInBytes()) {
                row.pointTo(only, position + Long.BYTES, segment.getInt(position));
                out.accept(row);
            }
        }
    }
}
