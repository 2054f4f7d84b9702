package io.flinkdelta.examples;

import java.time.Duration;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;

/**
 * Copies JSON events from a Kafka topic to a table on S3, each exactly once. Submit it with {@code flink run} to a
 * cluster that has this connector and Kafka's in its lib folder. The keys for S3, and the folder for checkpoints, come
 * from Flink's configuration.
 */
public final class KafkaToS3Example {
    private KafkaToS3Example() {}

    public static void main(String[] args) {
        if (args.length != 3) {
            System.err.println("Usage: KafkaToS3Example BROKERS TOPIC s3://BUCKET/TABLE");
            System.exit(2);
        }
        // The job can go on exactly only from its newest checkpoint, so that one must outlive it.
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment(new Configuration()
                .set(
                        CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
                        ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION));
        if (!env.getCheckpointConfig().isCheckpointingEnabled()) {
            env.enableCheckpointing(Duration.ofMinutes(1).toMillis());
        }
        TableEnvironment tables = StreamTableEnvironment.create(env);

        // A record: {"id": 1, "kind": "click", "ts": "2024-02-29T10:00:00Z"}
        tables.executeSql("""
                CREATE TABLE topic (id BIGINT, kind STRING, ts TIMESTAMP_LTZ(6))
                WITH (
                  'connector' = 'kafka',
                  'properties.bootstrap.servers' = %s,
                  'properties.isolation.level' = 'read_committed',
                  'topic' = %s,
                  'scan.startup.mode' = 'earliest-offset',
                  'format' = 'json',
                  'json.timestamp-format.standard' = 'ISO-8601'
                )""".formatted(literal(args[0]), literal(args[1])));
        tables.executeSql("""
                CREATE TABLE events (id BIGINT, kind STRING, ts TIMESTAMP_LTZ(6), dt DATE)
                PARTITIONED BY (dt)
                WITH ('connector' = 'delta', 'table-path' = %s, 'generated.dt' = 'CAST(ts AS DATE)')
                """.formatted(literal(args[2])));
        tables.executeSql("INSERT INTO events (id, kind, ts) SELECT id, kind, ts FROM topic");
    }

    private static String literal(String text) {
        return "'" + text.replace("'", "''") + "'";
    }
}
