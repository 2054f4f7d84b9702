package io.flinkdelta.write;

import io.flinkdelta.DeltaException;
import io.flinkdelta.column.BytesColumn;
import io.flinkdelta.schema.DeltaType.Decimal;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;

/** Reads decimals, unscaled at the column's scale. A generic row may carry any scale and precision, whatever its type says. */
final class DecimalReader {
    private final Decimal source;
    private final Decimal type;
    private final String path;
    private final int byteLength;
    /** The least unscaled value with too many digits, if the type is compact. */
    private final long limit;

    DecimalReader(Decimal source, Decimal type, String path) {
        this.source = source;
        this.type = type;
        this.path = path;
        this.byteLength = type.byteLength();
        this.limit = BigInteger.TEN.pow(type.precision()).longValue();
    }

    long readCompact(RowData row, int position) {
        long unscaled;
        if (source.scale() == type.scale() && row instanceof BinaryRowData binary) {
            unscaled = binary.getLong(position);
        } else {
            DecimalData value = row.getDecimal(position, source.precision(), source.scale());
            unscaled = value.isCompact() && value.scale() == type.scale()
                    ? value.toUnscaledLong()
                    : rescale(value.toBigDecimal()).longValue();
        }
        if (unscaled >= limit || unscaled <= -limit) {
            throw doesNotFit(BigDecimal.valueOf(unscaled, type.scale()));
        }
        return unscaled;
    }

    /** Returns the bytes that it appended. */
    int appendWide(RowData row, int position, BytesColumn column) {
        DecimalData value = row.getDecimal(position, source.precision(), source.scale());
        if (value == null) {
            // What a binary row gives for a value with more digits than its type.
            throw doesNotFit("a number with too many digits");
        }
        column.appendSignExtended(rescale(value.toBigDecimal()).toByteArray(), byteLength);
        return byteLength;
    }

    private BigInteger rescale(BigDecimal value) {
        BigDecimal scaled = value.setScale(type.scale(), RoundingMode.DOWN);
        if (scaled.precision() > type.precision() || scaled.compareTo(value) != 0) {
            throw doesNotFit(value);
        }
        return scaled.unscaledValue();
    }

    private DeltaException doesNotFit(Object value) {
        return new DeltaException("the column '" + path + "' is " + type + ", which cannot hold " + value
                + ". Round the value, or use a wider type.");
    }
}
