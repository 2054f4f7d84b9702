package io.flinkdelta.examples;

import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

/** Reads a list of columns as it is written in SQL. */
final class Columns {
    private Columns() {}

    static RowType parse(String columns) {
        try {
            return (RowType) LogicalTypeParser.parse("ROW(" + columns + ")", Columns.class.getClassLoader());
        } catch (ValidationException | ClassCastException e) {
            // The position and the echo of the input would show the ROW( that the user did not write.
            String reason =
                    String.valueOf(e.getMessage()).replaceAll("^.* at position \\d+: |(?s)\\s*Input type.*", "");
            throw new InputException("the columns '" + columns + "' cannot be read: " + reason
                    + " Write them like 'id BIGINT, kind STRING', with backticks around a name such as `date`.");
        }
    }
}
