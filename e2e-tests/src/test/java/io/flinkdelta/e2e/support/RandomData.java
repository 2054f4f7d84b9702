package io.flinkdelta.e2e.support;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Random nested schemas and plain values for them, rich in edges, the same for one seed. */
public final class RandomData {
    private static final long FIRST_DAY = LocalDate.of(1, 1, 1).toEpochDay();
    private static final long LAST_DAY = LocalDate.of(9999, 12, 31).toEpochDay();
    private static final List<String> PRIMITIVES = List.of(
            "INT",
            "BIGINT",
            "STRING",
            "DATE",
            "BOOLEAN",
            "TINYINT",
            "SMALLINT",
            "FLOAT",
            "DOUBLE",
            "BYTES",
            "TIMESTAMP(6)",
            "TIMESTAMP_LTZ(6)",
            "DECIMAL");
    private static final int KEY_TYPES = 4;
    private static final int[] CHARACTERS =
            "ab Z0\0\u007fß€\uffff😀".codePoints().toArray();

    private final Random random;
    private final double nullShare;

    public RandomData(long seed) {
        this.random = new Random(seed * 7919);
        this.nullShare = List.of(0.0, 0.05, 0.3, 0.9).get(random.nextInt(4));
    }

    public String columns(int depth) {
        return IntStream.range(0, 1 + random.nextInt(4))
                .mapToObj(i -> "Col" + i + " " + type(depth))
                .collect(Collectors.joining(", "));
    }

    private String type(int depth) {
        String type = switch (depth == 0 ? -1 : random.nextInt(6)) {
            case 0 -> "ARRAY<" + type(depth - 1) + ">";
            case 1 -> "MAP<" + PRIMITIVES.get(random.nextInt(KEY_TYPES)) + " NOT NULL, " + type(depth - 1) + ">";
            case 2 -> "ROW<" + columns(depth - 1) + ">";
            default -> PRIMITIVES.get(random.nextInt(PRIMITIVES.size()));
        };
        int precision = 1 + random.nextInt(38);
        return (type.equals("DECIMAL") ? "DECIMAL(" + precision + ", " + random.nextInt(precision + 1) + ")" : type)
                + (random.nextInt(5) == 0 ? " NOT NULL" : "");
    }

    /** Rows in stretches of few and of many distinct values, so that runs, dictionaries and their fallback all occur. */
    public List<List<Object>> rows(RowType type, int count) {
        List<List<Object>> rows = new ArrayList<>();
        while (rows.size() < count) {
            List<List<Object>> pool = Stream.generate(() -> row(type))
                    .limit(1L << random.nextInt(12))
                    .toList();
            for (int i = random.nextInt(count); i >= 0 && rows.size() < count; i--) {
                rows.add(pool.size() > 256 ? row(type) : pool.get(random.nextInt(pool.size())));
            }
        }
        return rows;
    }

    private List<Object> row(LogicalType type) {
        return type.getChildren().stream().map(this::value).toList();
    }

    private Object value(LogicalType type) {
        if (type.isNullable() && random.nextDouble() < nullShare) {
            return null;
        }
        List<LogicalType> children = type.getChildren();
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> random.nextBoolean();
            case TINYINT -> (byte) random.nextInt();
            case SMALLINT -> (short) random.nextInt();
            case INTEGER -> (int) between(Integer.MIN_VALUE, Integer.MAX_VALUE);
            case BIGINT -> between(Long.MIN_VALUE, Long.MAX_VALUE);
            case FLOAT -> (float) real();
            case DOUBLE -> real();
            case VARCHAR -> text();
            case VARBINARY ->
                HexFormat.of()
                        .formatHex(new BigInteger(random.nextInt(100), random).toByteArray())
                        .substring(2);
            case DATE -> LocalDate.ofEpochDay(between(FIRST_DAY, LAST_DAY));
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> instant();
            case TIMESTAMP_WITHOUT_TIME_ZONE -> LocalDateTime.ofInstant(instant(), ZoneOffset.UTC);
            case DECIMAL -> decimal(LogicalTypeChecks.getPrecision(type), LogicalTypeChecks.getScale(type));
            case ARRAY ->
                Stream.generate(() -> value(children.get(0)))
                        .limit(random.nextInt(4))
                        .toList();
            case MAP ->
                Rows.map(IntStream.range(0, 2 * random.nextInt(4))
                        .mapToObj(i -> value(children.get(i % 2)))
                        .toArray());
            default -> row(type);
        };
    }

    private long between(long min, long max) {
        return switch (random.nextInt(20)) {
            case 0 -> min;
            case 1 -> max;
            case 2, 3, 4 -> random.nextInt(5) - 2;
            default -> random.nextLong(min, max);
        };
    }

    private double real() {
        List<Double> edges =
                List.of(Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, -0.0, 0.0, Double.MIN_VALUE);
        return random.nextInt(300) == 0
                ? edges.get(random.nextInt(edges.size()))
                : random.nextGaussian() * Math.pow(10, random.nextInt(40) - 20);
    }

    private String text() {
        int[] text = random.ints(random.nextInt(random.nextInt(10) == 0 ? 200 : 10), 0, CHARACTERS.length)
                .map(i -> CHARACTERS[i])
                .toArray();
        return new String(text, 0, text.length);
    }

    private Instant instant() {
        long microsPerDay = TimeUnit.DAYS.toMicros(1);
        return Instant.EPOCH.plus(
                between(FIRST_DAY * microsPerDay, (LAST_DAY + 1) * microsPerDay - 1), ChronoUnit.MICROS);
    }

    private BigDecimal decimal(int precision, int scale) {
        BigInteger limit = BigInteger.TEN.pow(precision);
        BigInteger digits = random.nextInt(10) == 0
                ? limit.subtract(BigInteger.ONE)
                : new BigInteger(random.nextInt(130), random).mod(limit);
        return new BigDecimal(random.nextBoolean() ? digits : digits.negate(), scale);
    }
}
