package io.flinkdelta.examples;

import java.time.Duration;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;

/** Writes orders, and then orders with one more column, which the table gains with them. */
public final class SchemaEvolutionExample {
    private SchemaEvolutionExample() {}

    public static void main(String[] args) throws Exception {
        if (args.length != 1) {
            System.err.println("Usage: SchemaEvolutionExample TABLE_PATH");
            System.exit(2);
        }
        // On a real cluster: StreamExecutionEnvironment.getExecutionEnvironment(), with checkpointing enabled.
        TableEnvironment tables = StreamTableEnvironment.create(EmbeddedCluster.environment(Duration.ofSeconds(1)));

        // Without a schema of its own, the sink takes that of each query.
        TableDescriptor orders = TableDescriptor.forConnector("delta")
                .option("table-path", args[0])
                .option("schema-mode", "merge")
                .build();

        tables.sqlQuery("SELECT * FROM (VALUES (1, 'tea'), (2, 'jam')) AS v (id, item)")
                .executeInsert(orders)
                .await();

        // The first two orders read as null in the new column.
        tables.sqlQuery("SELECT * FROM (VALUES (3, 'rye', 'SPRING')) AS v (id, item, coupon)")
                .executeInsert(orders)
                .await();
    }
}
