package io.flinkdelta.batch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.flinkdelta.Fixtures;
import io.flinkdelta.column.BytesColumn;
import io.flinkdelta.column.Column;
import io.flinkdelta.column.ListColumn;
import io.flinkdelta.column.LongColumn;
import io.flinkdelta.column.StructColumn;
import io.flinkdelta.schema.DeltaType;
import io.flinkdelta.schema.FlinkTypes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.Types.MinorType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.arrow.vector.util.ValueVectorUtility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PartitionSetTest {
    private static final DeltaType.Struct TYPE =
            FlinkTypes.toDelta(Fixtures.rowType("flag BOOLEAN, s STRING, l ARRAY<INT>"));
    private static final PartitionKey A = new PartitionKey(List.of("a"));
    private static final PartitionKey B = new PartitionKey(List.of("b"));

    @TempDir
    Path spillFolder;

    /** Row i is (i is odd, "s" + i, i copies of i), but row 2 is all null. */
    private static List<Column> columns() {
        StructColumn batch = StructColumn.of(TYPE);
        for (int i = 0; i < 5; i++) {
            if (i == 2) {
                batch.fields().forEach(Column::appendNull);
                continue;
            }
            ((LongColumn) batch.field(0)).append(i % 2);
            ((BytesColumn) batch.field(1)).append(("s" + i).getBytes(UTF_8));
            ListColumn list = (ListColumn) batch.field(2);
            Collections.nCopies(i, i).forEach(((LongColumn) list.elements())::append);
            list.endEntry();
        }
        return batch.fields();
    }

    private static Selection rows(int... positions) {
        return new Selection(positions, 0, positions.length);
    }

    private static Field field(String name, MinorType type, Field... children) {
        return new Field(name, FieldType.nullable(type.getType()), List.of(children));
    }

    @Test
    void arrowItselfReadsAMicroPartition() throws IOException {
        Schema schema = new Schema(List.of(
                field("flag", MinorType.BIT),
                field("s", MinorType.VARCHAR),
                field("l", MinorType.LIST, field("e", MinorType.INT))));
        try (PartitionSet set = new PartitionSet(spillFolder)) {
            ArrowBuf body =
                    set.add(A, columns(), rows(0, 2, 3)).inMemory.element().body();
            List<ArrowBuf> buffers = new ArrayList<>();
            long position = 0;
            for (int length : new int[] {1, 1, 1, 16, 4, 1, 16, 1, 12}) {
                buffers.add(body.slice(position, length));
                position += (length + 7) / 8 * 8;
            }
            assertThat(position).isEqualTo(body.capacity());

            List<ArrowFieldNode> nodes = List.of(
                    new ArrowFieldNode(3, 1),
                    new ArrowFieldNode(3, 1),
                    new ArrowFieldNode(3, 1),
                    new ArrowFieldNode(3, 0));
            try (BufferAllocator allocator =
                            body.getReferenceManager().getAllocator().newChildAllocator("reader", 0, Long.MAX_VALUE);
                    ArrowRecordBatch batch = new ArrowRecordBatch(3, nodes, buffers);
                    VectorSchemaRoot root = VectorSchemaRoot.create(schema, allocator)) {
                new VectorLoader(root).load(batch);
                ValueVectorUtility.validateFull(root);
                assertThat(root.contentToTSVString())
                        .isEqualTo("flag\ts\tl\nfalse\ts0\t[]\nnull\tnull\tnull\ntrue\ts3\t[3,3,3]\n");
            }
        }
    }

    @Test
    void theLargestSpillsFirstAndRowsComeBackInOrder() throws IOException {
        try (PartitionSet set = new PartitionSet(spillFolder)) {
            Partition small = set.add(A, columns(), rows(0));
            set.add(B, columns(), rows(4));
            Partition large = set.add(B, columns(), rows(1, 2));
            assertThat(List.of(small.rows(), large.rows())).containsExactly(1L, 3L);
            assertThat(set.memoryBytes()).isEqualTo(small.memoryBytes() + large.memoryBytes());

            set.spillDownTo(small.memoryBytes());
            assertThat(large.memoryBytes()).isZero();
            assertThat(set.memoryBytes()).isPositive();
            assertThat(set.spilledBytes()).isPositive();
            assertThat(spillFolder).as("a killed process leaves no file").isEmptyDirectory();

            set.add(B, columns(), rows(3));
            set.spillDownTo(0);
            set.add(B, columns(), rows(0));
            StructColumn drained = StructColumn.of(TYPE);
            set.drain(large, Destination.of(drained), heapBytes -> {});

            BytesColumn strings = (BytesColumn) drained.field(1);
            assertThat(IntStream.range(0, drained.size())
                            .mapToObj(i -> strings.isNull(i) ? null : new String(strings.get(i), UTF_8)))
                    .containsExactly("s4", "s1", null, "s3", "s0");
            assertThat(((ListColumn) drained.field(2)).offsets()).startsWith(0, 4, 5, 5, 8);
            assertThat(set.partitions()).containsExactly(small);
            set.drain(small, Destination.of(drained), heapBytes -> {});
            assertThat(set.spilledBytes()).isZero();
        }
    }
}
