package io.flinkdelta.log;

import com.fasterxml.jackson.databind.JsonNode;
import io.flinkdelta.DeltaException;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Refuses a table that asks more of a writer than this one does. Checked at start and before every commit. */
public final class WriteRequirements {
    static final String CONSTRAINT_PREFIX = "delta.constraints.";

    /** Rules that a column's metadata can carry. Those of a feature bind only where the protocol has it. */
    private record ColumnRule(String metadataKey, @Nullable TableFeature feature, String description) {}

    private static final List<ColumnRule> COLUMN_RULES = List.of(
            new ColumnRule("delta.invariants", null, "an invariant"),
            new ColumnRule("delta.generationExpression", TableFeature.GENERATED_COLUMNS, "a generation expression"),
            new ColumnRule("delta.identity.start", TableFeature.IDENTITY_COLUMNS, "an identity"),
            new ColumnRule("CURRENT_DEFAULT", TableFeature.COLUMN_DEFAULTS, "a default value"),
            new ColumnRule("__CHAR_VARCHAR_TYPE_STRING", null, "a length limit"));

    private WriteRequirements() {}

    public static void check(TableState table) {
        table.protocol().requireKnown();
        String format = table.metadata().format().provider();
        if (!"parquet".equalsIgnoreCase(format)) {
            throw unsupported("its files have the format '" + format + "'");
        }
        table.metadata().configuration().forEach((key, expression) -> {
            if (key.toLowerCase(Locale.ROOT).startsWith(CONSTRAINT_PREFIX)) {
                throw unsupported("it has the CHECK constraint '" + key.substring(CONSTRAINT_PREFIX.length()) + "' ("
                        + expression + "; feature " + TableFeature.CHECK_CONSTRAINTS + ")");
            }
        });
        table.metadata().parseSchema().allFields().forEach(field -> {
            for (ColumnRule rule : COLUMN_RULES) {
                JsonNode value = field.metadata().get(rule.metadataKey);
                if (value != null && (rule.feature == null || table.protocol().supports(rule.feature))) {
                    throw unsupported("its column '" + field.name() + "' has " + rule.description + " ("
                            + value.asText() + (rule.feature == null ? "" : "; feature " + rule.feature) + ")");
                }
            }
        });
    }

    private static DeltaException unsupported(String what) {
        return new DeltaException(what + ", which this connector does not support. Remove that from the table, or write"
                + " to another one.");
    }
}
