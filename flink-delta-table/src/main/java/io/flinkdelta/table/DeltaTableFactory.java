package io.flinkdelta.table;

import io.flinkdelta.DeltaException;
import io.flinkdelta.sink.DeltaOptions;
import java.time.ZoneId;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TimeZone;
import java.util.function.BiFunction;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.config.TableConfigOptions;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.FactoryUtil;

/** Serves {@code 'connector' = 'delta'}. */
public final class DeltaTableFactory implements DynamicTableSinkFactory {
    public static final String IDENTIFIER = "delta";

    static final ConfigOption<String> TABLE_PATH = ConfigOptions.key("table-path")
            .stringType()
            .noDefaultValue()
            .withFallbackKeys("path", "table_path")
            .withDescription("The table's folder, as a URI or a plain path.");

    private final BiFunction<ObjectIdentifier, Map<String, String>, SqlOptions> readOptions;

    public DeltaTableFactory() {
        this((name, clause) -> SqlOptions.of(clause));
    }

    /** For a catalog, which works out a table's options from its name and its WITH clause. */
    public DeltaTableFactory(BiFunction<ObjectIdentifier, Map<String, String>, SqlOptions> readOptions) {
        this.readOptions = readOptions;
    }

    @Override
    public String factoryIdentifier() {
        return IDENTIFIER;
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of(TABLE_PATH);
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        Set<ConfigOption<?>> options = new HashSet<>(DeltaOptions.ALL);
        options.add(FactoryUtil.SINK_PARALLELISM);
        return options;
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        ResolvedCatalogTable table = context.getCatalogTable();
        try {
            if (table.getResolvedSchema().getPrimaryKey().isPresent()) {
                throw new DeltaException(
                        "it declares a primary key, but this connector only appends, and would not keep"
                                + " one row per key. Remove the PRIMARY KEY clause.");
            }
            return new DeltaTableSink(
                    table,
                    readOptions.apply(context.getObjectIdentifier(), table.getOptions()),
                    sessionZone(context.getConfiguration()));
        } catch (DeltaException e) {
            throw e.inTable(context.getObjectIdentifier().asSummaryString());
        }
    }

    private static ZoneId sessionZone(ReadableConfig config) {
        String zone = config.get(TableConfigOptions.LOCAL_TIME_ZONE);
        return zone.equals(TableConfigOptions.LOCAL_TIME_ZONE.defaultValue())
                ? TimeZone.getDefault().toZoneId()
                : ZoneId.of(zone);
    }
}
