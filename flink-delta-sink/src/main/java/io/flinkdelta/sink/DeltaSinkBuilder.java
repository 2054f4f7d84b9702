package io.flinkdelta.sink;

import io.flinkdelta.DeltaException;
import io.flinkdelta.log.DeltaLog;
import io.flinkdelta.log.Overwrite;
import io.flinkdelta.log.Snapshot;
import io.flinkdelta.log.TableDefinition;
import io.flinkdelta.log.TableState;
import io.flinkdelta.schema.FlinkTypes;
import io.flinkdelta.storage.TablePath;
import io.flinkdelta.write.WriterLimits;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Collects the settings of a {@link DeltaSink}. Get one from {@link DeltaSink#forRowData}. */
@PublicEvolving
public final class DeltaSinkBuilder {
    private final String path;
    private final RowType rowType;
    private final Map<String, String> options = new LinkedHashMap<>();
    private List<String> partitionColumns = List.of();
    private @Nullable String comment;
    private @Nullable Map<String, @Nullable String> overwrittenPartition;

    DeltaSinkBuilder(String path, RowType rowType) {
        this.path = path;
        this.rowType = rowType;
    }

    /** Partitions a new table. An existing one keeps its own partitioning, which this must not contradict. */
    public DeltaSinkBuilder withPartitionColumns(String... columns) {
        partitionColumns = List.of(columns);
        return this;
    }

    /** Describes a new table. Its columns take their comments from the row type's field descriptions. */
    public DeltaSinkBuilder withComment(String text) {
        comment = text;
        return this;
    }

    /** Sets one of the {@link DeltaOptions}. */
    public <T> DeltaSinkBuilder withOption(ConfigOption<T> option, T value) {
        return withOption(option.key(), TypedOptions.toText(value));
    }

    /** Sets an option or a {@code delta.*} table property, as in SQL. */
    public DeltaSinkBuilder withOption(String key, String value) {
        options.put(key, value);
        return this;
    }

    /** Replaces what the table holds, in one commit at the end of a bounded input, as INSERT OVERWRITE does. */
    public DeltaSinkBuilder withOverwrite() {
        return withOverwrite(Map.of());
    }

    /**
     * Overwrites only where partition columns have the given values, spelt as Delta spells them: {@code 2024-02-29},
     * {@code 2024-02-29T10:00:00Z}. Null names the null partition.
     */
    public DeltaSinkBuilder withOverwrite(Map<String, @Nullable String> partition) {
        overwrittenPartition = new LinkedHashMap<>(partition);
        return this;
    }

    /**
     * Checks the settings against each other, and against the table if it exists. Writes nothing: the job creates an
     * absent table when it starts.
     *
     * @throws DeltaException with the cause and the remedy, if the rows cannot be written right
     */
    public DeltaSink build() {
        TablePath table = TablePath.parse(path);
        try {
            SinkSettings settings = settings(table);
            Optional<TableState> existing = new DeltaLog(table.open()).latest().map(Snapshot::state);
            TableState state = existing.orElseGet(settings.definition()::toNewTable);
            settings.plan(state);
            existing.ifPresent(settings.definition()::requireAgreesWith);
            if (settings.overwrite() != null) {
                settings.overwrite().check(state);
            }
            return new DeltaSink(settings);
        } catch (DeltaException e) {
            throw e.inTable(table);
        } catch (IOException e) {
            throw new DeltaException("its log cannot be read (" + e + "). Check the path and its permissions.", e)
                    .inTable(table);
        }
    }

    private SinkSettings settings(TablePath table) {
        TypedOptions typed = new TypedOptions(options);
        boolean dynamic =
                typed.get(DeltaOptions.OVERWRITE_MODE, "'dynamic' or 'static'") == DeltaOptions.OverwriteMode.DYNAMIC;
        return new SinkSettings(
                table,
                rowType,
                TableDefinition.of(FlinkTypes.toDelta(rowType), partitionColumns, typed.properties(), comment),
                new WriterLimits(
                        typed.bytes(DeltaOptions.BUFFER_MEMORY, "1 mb", "64 gb"),
                        typed.bytes(DeltaOptions.FILE_SIZE, "16 kb", "64 gb")),
                overwrittenPartition == null ? null : new Overwrite(overwrittenPartition, dynamic),
                typed.get(DeltaOptions.ALLOW_REPLAY, "'true' or 'false'"));
    }
}
