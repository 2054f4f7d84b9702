package io.flinkdelta.examples;

import static org.apache.flink.table.api.DataTypes.BIGINT;
import static org.apache.flink.table.api.DataTypes.DATE;
import static org.apache.flink.table.api.DataTypes.DECIMAL;
import static org.apache.flink.table.api.DataTypes.FIELD;
import static org.apache.flink.table.api.DataTypes.INT;
import static org.apache.flink.table.api.DataTypes.ROW;
import static org.apache.flink.table.api.DataTypes.STRING;

import io.trino.tpch.Distributions;
import io.trino.tpch.LineItem;
import io.trino.tpch.LineItemGenerator;
import io.trino.tpch.TextPool;
import java.time.LocalDate;
import java.util.Iterator;
import java.util.stream.Stream;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.RowType;

/** The rows of TPC-H's lineitem table, with the year of shipping added to partition by. */
public final class LineItems {
    public static final String PARTITION_COLUMN = "l_shipyear";

    public static final RowType TYPE = (RowType) ROW(
                    FIELD("l_orderkey", BIGINT()),
                    FIELD("l_partkey", BIGINT()),
                    FIELD("l_suppkey", BIGINT()),
                    FIELD("l_linenumber", INT()),
                    FIELD("l_quantity", DECIMAL(12, 2)),
                    FIELD("l_extendedprice", DECIMAL(12, 2)),
                    FIELD("l_discount", DECIMAL(12, 2)),
                    FIELD("l_tax", DECIMAL(12, 2)),
                    FIELD("l_returnflag", STRING()),
                    FIELD("l_linestatus", STRING()),
                    FIELD("l_shipdate", DATE()),
                    FIELD("l_commitdate", DATE()),
                    FIELD("l_receiptdate", DATE()),
                    FIELD("l_shipinstruct", STRING()),
                    FIELD("l_shipmode", STRING()),
                    FIELD("l_comment", STRING()),
                    FIELD(PARTITION_COLUMN, INT()))
            .getLogicalType();

    /** TPC-H has about six million rows for each unit of scale. Counting on fewer leaves some to spare. */
    private static final long ROWS_PER_SCALE = 5_900_000;

    /** The comments are cut from this much text. The standard 300 MB would take seconds to build. */
    private static final int TEXT_BYTES = 4 << 20;

    private LineItems() {}

    /** Generates that many rows, one at a time, and the same ones on every call. */
    public static Iterator<RowData> generate(long rows) {
        Distributions distributions = Distributions.getDefaultDistributions();
        double scale = Math.max(1, Math.ceil((double) rows / ROWS_PER_SCALE));
        Iterator<LineItem> items =
                new LineItemGenerator(scale, 1, 1, distributions, new TextPool(TEXT_BYTES, distributions)).iterator();
        return Stream.generate(() -> toRow(items.next())).limit(rows).iterator();
    }

    private static RowData toRow(LineItem item) {
        return GenericRowData.of(
                item.getOrderKey(),
                item.getPartKey(),
                item.getSupplierKey(),
                item.getLineNumber(),
                hundredths(item.getQuantity() * 100),
                hundredths(item.getExtendedPriceInCents()),
                hundredths(item.getDiscountPercent()),
                hundredths(item.getTaxPercent()),
                StringData.fromString(item.getReturnFlag()),
                StringData.fromString(item.getStatus()),
                item.getShipDate(),
                item.getCommitDate(),
                item.getReceiptDate(),
                StringData.fromString(item.getShipInstructions()),
                StringData.fromString(item.getShipMode()),
                StringData.fromString(item.getComment()),
                LocalDate.ofEpochDay(item.getShipDate()).getYear());
    }

    private static DecimalData hundredths(long count) {
        return DecimalData.fromUnscaledLong(count, 12, 2);
    }
}
