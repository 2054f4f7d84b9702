package io.flinkdelta.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.LocalDate;
import org.apache.flink.table.data.RowData;
import org.junit.jupiter.api.Test;

class LineItemsTest {
    @Test
    void generatesAsManyRowsAsAskedFor() {
        assertThat(LineItems.generate(1_234)).toIterable().hasSize(1_234);
    }

    @Test
    void startsWithTheFirstRowOfScaleOne() {
        RowData row = LineItems.generate(1).next();

        assertThat(row.getArity()).isEqualTo(LineItems.TYPE.getFieldCount()).isEqualTo(17);
        assertThat(row.getLong(1)).isEqualTo(155_190);
        assertThat(row.getDecimal(4, 12, 2)).hasToString("17.00");
        assertThat(row.getDecimal(5, 12, 2)).hasToString("21168.23");
        assertThat(row.getDecimal(6, 12, 2)).hasToString("0.04");
        assertThat(LocalDate.ofEpochDay(row.getInt(10))).hasToString("1996-03-13");
        assertThat(row.getInt(16)).isEqualTo(1996);
    }
}
