package io.flinkdelta.table.catalog;

import io.flinkdelta.DeltaException;
import io.flinkdelta.InvalidRequestException;
import io.flinkdelta.Json;
import io.flinkdelta.metadata.ColumnChanges;
import io.flinkdelta.metadata.PrimaryKey;
import io.flinkdelta.metadata.TableState;
import io.flinkdelta.schema.DeltaType;
import io.flinkdelta.schema.DeltaType.Struct;
import io.flinkdelta.schema.Field;
import io.flinkdelta.schema.FlinkTypes;
import io.flinkdelta.schema.LogicalTypes;
import io.flinkdelta.schema.Nullability;
import io.flinkdelta.schema.TypeText;
import io.flinkdelta.table.DeclaredColumns;
import io.flinkdelta.table.catalog.FlinkSchema.Computed;
import io.flinkdelta.table.catalog.FlinkSchema.Watermark;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.TableChange;
import org.apache.flink.table.catalog.TableChange.ColumnPosition;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.catalog.WatermarkSpec;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Changes the log's columns and the {@link FlinkSchema} together, so that they stay in step. */
final class SchemaEditor {
    private final List<String> order;
    private final Map<String, LogicalType> declared = new HashMap<>();
    private final Map<String, Computed> computed = new HashMap<>();
    private TableState table;
    private @Nullable Watermark watermark;
    private @Nullable PrimaryKey primaryKey;

    SchemaEditor(TableState table) {
        FlinkSchema stored = FlinkSchema.of(table);
        Struct columns = table.metadata().parseSchema();
        this.table = table;
        this.order = stored.order(columns);
        this.watermark = stored.watermark();
        this.primaryKey = PrimaryKey.of(table).orElse(null);
        columns.fields().forEach(column -> declared.put(column.name(), stored.typeOf(column)));
        stored.computed().forEach(column -> computed.put(column.name(), column));
    }

    /** Adds a schema's computed columns, watermark and primary key to a new table that has its physical columns. */
    static TableState complete(TableState table, ResolvedSchema schema) {
        SchemaEditor editor = new SchemaEditor(table);
        editor.order.clear();
        for (Column column : schema.getColumns()) {
            editor.order.add(column.getName());
            editor.declare(column);
        }
        schema.getWatermarkSpecs().forEach(editor::setWatermark);
        schema.getPrimaryKey().ifPresent(editor::setPrimaryKey);
        return editor.finish();
    }

    static DeltaException noBuckets() {
        return new InvalidRequestException("Delta has no buckets. Remove the distribution, and use PARTITIONED BY.");
    }

    static boolean setsPrimaryKey(TableChange change) {
        return change instanceof TableChange.AddUniqueConstraint
                || change instanceof TableChange.ModifyUniqueConstraint;
    }

    /** Flink refuses DROP PRIMARY KEY for a key that the catalog hides from it. A RESET of its property drops it. */
    static boolean resetsPrimaryKey(TableChange change) {
        return change instanceof TableChange.ResetOption reset
                && reset.getKey().strip().equalsIgnoreCase(PrimaryKey.PROPERTY);
    }

    void apply(TableChange change) {
        if (change instanceof TableChange.AddColumn add) {
            add(add.getColumn(), add.getPosition());
        } else if (change instanceof TableChange.DropColumn drop) {
            drop(drop.getColumnName());
        } else if (change instanceof TableChange.ModifyColumnName rename) {
            rename(rename.getOldColumnName(), rename.getNewColumnName());
        } else if (change instanceof TableChange.ModifyColumn modify) {
            modify(modify.getOldColumn(), modify.getNewColumn());
            move(modify.getNewColumn().getName(), modify.getNewPosition());
        } else if (change instanceof TableChange.AddWatermark add) {
            setWatermark(add.getWatermark());
        } else if (change instanceof TableChange.ModifyWatermark modify) {
            setWatermark(modify.getNewWatermark());
        } else if (change instanceof TableChange.DropWatermark) {
            watermark = null;
        } else if (change instanceof TableChange.AddUniqueConstraint add) {
            setPrimaryKey(add.getConstraint());
        } else if (change instanceof TableChange.ModifyUniqueConstraint modify) {
            setPrimaryKey(modify.getNewConstraint());
        } else if (change instanceof TableChange.DropConstraint || resetsPrimaryKey(change)) {
            primaryKey = null;
        } else if (change instanceof TableChange.AddDistribution) {
            throw noBuckets();
        } else {
            throw new InvalidRequestException("the change " + change + " is not supported. Make it in a new table.");
        }
    }

    /** Refuses a new expression over a column of the planner's schema that a concurrent writer has removed. */
    void requireInputsAmong(Schema seen) {
        seen.getColumns().stream()
                .map(Schema.UnresolvedColumn::getName)
                .filter(name -> expressionUsing(name).isPresent())
                .forEach(this::requireExists);
    }

    /** The table with all changes, and with the Flink-only parts in its property. */
    TableState finish() {
        Map<String, String> types = new TreeMap<>();
        for (Field column : table.metadata().parseSchema().fields()) {
            LogicalType type = LogicalTypes.of(column, declared.get(column.name()));
            if (expressionUsing(column.name()).isPresent() || !type.equals(LogicalTypes.of(column, null))) {
                types.put(column.name(), TypeText.of(type.copy(true)));
            }
        }
        List<Computed> placed = new ArrayList<>();
        for (String name : order) {
            Computed column = computed.get(name);
            if (column != null) {
                placed.add(new Computed(name, column.expression(), column.comment(), order.indexOf(name)));
            }
        }
        FlinkSchema parts = new FlinkSchema(types, placed, watermark);
        return PrimaryKey.store(primaryKey, ColumnChanges.reorder(table, order))
                .withProperty(FlinkSchema.PROPERTY, parts.equals(FlinkSchema.NONE) ? null : Json.write(parts));
    }

    private void add(Column column, @Nullable ColumnPosition position) {
        requireFree(column.getName());
        if (column.isPhysical()) {
            table = ColumnChanges.add(table, toField(column));
        }
        declare(column);
        order.add(column.getName());
        move(column.getName(), position);
    }

    private void drop(String name) {
        requireUnused(name);
        requireOutsideKey(name);
        if (computed.remove(name) == null) {
            table = ColumnChanges.drop(table, name);
        }
        order.remove(name);
    }

    private void rename(String name, String newName) {
        requireUnused(name);
        requireFree(newName);
        if (computed.containsKey(name)) {
            computed.put(newName, computed.remove(name));
        } else {
            table = ColumnChanges.rename(table, name, newName);
            declared.put(newName, declared.remove(name));
        }
        order.set(order.indexOf(name), newName);
    }

    /** Takes over only what differs between the two, since the table may have changed since they were read. */
    private void modify(Column before, Column after) {
        String name = before.getName();
        requireExists(name);
        if (computed.containsKey(name) == after.isPhysical()) {
            throw new InvalidRequestException(
                    "the column '" + name + "' cannot change between stored and computed. Drop it, and add it anew.");
        } else if (!after.isPhysical()) {
            declare(after);
            return;
        }
        if (!after.getComment().equals(before.getComment())) {
            table = ColumnChanges.comment(table, name, after.getComment().orElse(""));
        }
        LogicalType type = before.getDataType().getLogicalType();
        LogicalType newType = after.getDataType().getLogicalType();
        if (type.equals(newType)) {
            return;
        }
        // What only Flink sees may change too, such as a timestamp's precision or a NOT NULL that the log cannot hold.
        DeltaType stored = toField(after).type();
        if (!stored.equals(toField(before).type())) {
            table = ColumnChanges.retype(table, name, stored);
        }
        if (changesInnerNullability(type, newType, name)) {
            table = ColumnChanges.relax(table, name);
        }
        if (type.isNullable() != newType.isNullable()) {
            if (newType.isNullable()) {
                requireOutsideKey(name);
            }
            table = ColumnChanges.allowNulls(table, name, newType.isNullable());
        }
        declare(after);
    }

    /** Compares two types of the same structure, apart from new fields. It refuses one of those that is NOT NULL. */
    private static boolean changesInnerNullability(LogicalType before, LogicalType after, String path) {
        boolean changes = false;
        for (int i = 0; i < after.getChildren().size(); i++) {
            LogicalType inner = after.getChildren().get(i);
            String innerPath = path;
            int position = i;
            if (before instanceof RowType old && after instanceof RowType row) {
                innerPath = path + "." + row.getFieldNames().get(i);
                position = old.getFieldIndex(row.getFieldNames().get(i));
            }
            if (position >= 0) {
                LogicalType old = before.getChildren().get(position);
                changes |= changesInnerNullability(old, inner, innerPath) || old.isNullable() != inner.isNullable();
            } else if (!inner.isNullable()) {
                throw new InvalidRequestException("the new field '" + innerPath
                        + "' is NOT NULL, but rows from before have no value for it. Declare it without NOT NULL.");
            }
        }
        return changes;
    }

    private void requireOutsideKey(String name) {
        if (primaryKey != null
                && primaryKey.findIn(table).flatMap(key -> key.find(name)).isPresent()) {
            throw new InvalidRequestException("the column '" + name + "' is in the primary key. First drop that.");
        }
    }

    private void move(String name, @Nullable ColumnPosition position) {
        if (position != null) {
            order.remove(name);
            order.add(position instanceof TableChange.After after ? requireExists(after.column()) + 1 : 0, name);
        }
    }

    private void declare(Column column) {
        String name = column.getName();
        if (column instanceof Column.ComputedColumn formula) {
            String sql = formula.getExpression().asSerializableString();
            computed.put(name, new Computed(name, sql, column.getComment().orElse(null), 0));
        } else if (column.isPhysical()) {
            declared.put(name, column.getDataType().getLogicalType());
        } else {
            throw new InvalidRequestException(
                    "the column '" + name + "' is a METADATA column, and this connector offers none. Remove it.");
        }
    }

    private void setWatermark(WatermarkSpec spec) {
        requireExists(spec.getRowtimeAttribute());
        watermark = new Watermark(
                spec.getRowtimeAttribute(), spec.getWatermarkExpression().asSerializableString());
    }

    private void setPrimaryKey(UniqueConstraint key) {
        for (String name : key.getColumns()) {
            table = ColumnChanges.allowNulls(table, name, false);
        }
        primaryKey = PrimaryKey.declared(key.getName(), key.getColumns(), table);
    }

    /** Names the watermark or computed column that reads a column, for a message. */
    private Optional<String> expressionUsing(String name) {
        return watermark != null && watermark.uses(name)
                ? Optional.of("the watermark")
                : computed.entrySet().stream()
                        .filter(column -> FlinkSchema.reads(column.getValue().expression(), name))
                        .map(column -> "the computed column '" + column.getKey() + "'")
                        .findFirst();
    }

    private void requireUnused(String name) {
        expressionUsing(name).ifPresent(expression -> {
            throw new InvalidRequestException(
                    "the column '" + name + "' is used by " + expression + ". First drop that.");
        });
    }

    private void requireFree(String name) {
        if (order.contains(name)) {
            throw new InvalidRequestException("it has a column '" + name + "' already. Choose another name.");
        }
    }

    /** Returns the column's index. */
    private int requireExists(String name) {
        if (!order.contains(name)) {
            throw new InvalidRequestException("it has no column '" + name + "'. Choose among " + order + ".");
        }
        return order.indexOf(name);
    }

    private static Field toField(Column column) {
        return Nullability.storable(FlinkTypes.toDelta(DeclaredColumns.stored(List.of(column))))
                .fields()
                .get(0);
    }
}
