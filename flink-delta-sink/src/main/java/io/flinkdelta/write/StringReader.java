package io.flinkdelta.write;

import io.flinkdelta.column.Bytes;
import io.flinkdelta.column.BytesColumn;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.binary.BinarySegmentUtils;
import org.apache.flink.table.data.binary.BinaryStringData;

/** Copies a string's bytes from a row to a column, for a binary row with no object in between. */
final class StringReader {
    private StringReader() {}

    /** Returns the string's length in bytes. */
    static int append(RowData row, int position, BytesColumn column) {
        Bytes data = column.data();
        int before = data.size();
        if (BinaryRowData.LITTLE_ENDIAN && row instanceof BinaryRowData binary) {
            // The field holds the offset and length; or, with its top bit set, the length and up to seven bytes.
            long field = binary.getLong(position);
            if (field < 0) {
                int at = data.extend((int) (field >>> 56) & 0x7F);
                Bytes.setLong(data.array(), at, field);
            } else {
                copy(binary.getSegments(), binary.getOffset() + (int) (field >> 32), (int) field, data);
            }
        } else {
            BinaryStringData string = (BinaryStringData) row.getString(position);
            copy(string.getSegments(), string.getOffset(), string.getSizeInBytes(), data);
        }
        column.endEntry();
        return data.size() - before;
    }

    private static void copy(MemorySegment[] segments, int offset, int length, Bytes data) {
        int at = data.extend(length);
        BinarySegmentUtils.copyToBytes(segments, offset, data.array(), at, length);
    }
}
