package io.flinkdelta.schema;

import io.flinkdelta.schema.DeltaType.Decimal;
import io.flinkdelta.schema.DeltaType.Primitive;
import java.util.List;

/** The changes of type that Delta's type widening feature allows. */
public final class Widening {
    private static final List<Primitive> INTEGERS =
            List.of(Primitive.BYTE, Primitive.SHORT, Primitive.INTEGER, Primitive.LONG);

    private Widening() {}

    public static boolean allows(DeltaType from, DeltaType to) {
        if (to instanceof Decimal) {
            return holdsAllOf(isInteger(from) ? new Decimal(from == Primitive.LONG ? 20 : 10, 0) : from, to);
        } else if (to == Primitive.DOUBLE) {
            return from == Primitive.FLOAT || (isInteger(from) && from != Primitive.LONG);
        } else if (to == Primitive.TIMESTAMP_NTZ) {
            return from == Primitive.DATE;
        }
        return isInteger(from)
                && isInteger(to)
                && INTEGERS.indexOf((Primitive) to) > INTEGERS.indexOf((Primitive) from);
    }

    /** Those of them that Iceberg's readers understand too. */
    public static boolean icebergAllows(DeltaType from, DeltaType to) {
        boolean sameKind = (isInteger(from) && isInteger(to))
                || from == Primitive.FLOAT
                || (from instanceof Decimal narrow && to instanceof Decimal wide && narrow.scale() == wide.scale());
        return sameKind && allows(from, to);
    }

    /** Whether both are decimals, and the second has at least as many digits on each side of the point. */
    public static boolean holdsAllOf(DeltaType from, DeltaType to) {
        return from instanceof Decimal narrow
                && to instanceof Decimal wide
                && wide.scale() >= narrow.scale()
                && wide.precision() - wide.scale() >= narrow.precision() - narrow.scale();
    }

    private static boolean isInteger(DeltaType type) {
        return type instanceof Primitive primitive && INTEGERS.contains(primitive);
    }
}
