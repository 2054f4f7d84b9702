package io.flinkdelta.dynamic;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.github.luben.zstd.Zstd;
import io.flinkdelta.InvalidRequestException;
import io.flinkdelta.Json;
import io.flinkdelta.ingest.dynamic.TableDescription;
import io.flinkdelta.metadata.UpstreamChanges;
import io.flinkdelta.schema.LogicalTypes;
import io.flinkdelta.schema.TypeText;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * A description as it travels with each record: its JSON, compressed, and a digest by which a reader that has seen it before
 * can skip it.
 */
@SuppressWarnings("ArrayRecordComponent") // Only the digest is ever compared.
record EncodedTable(UUID digest, byte[] bytes) {
    private static final int FORMAT = 1;

    /** Users may keep this in their state, so its components' names stay. */
    private record Stored(
            int format,
            String database,
            String table,
            String rowType,
            List<String> primaryKey,
            List<String> partitionColumns,
            Map<String, String> properties,
            @Nullable String comment,
            long version,
            UpstreamChanges changes) {}

    static EncodedTable of(TableDescription table) {
        byte[] json = toJson(table).getBytes(UTF_8);
        try {
            ByteBuffer digest =
                    ByteBuffer.wrap(MessageDigest.getInstance("SHA-256").digest(json));
            return new EncodedTable(new UUID(digest.getLong(), digest.getLong()), Zstd.compress(json));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    static TableDescription decode(byte[] bytes) {
        return parse(new String(Zstd.decompress(bytes), UTF_8));
    }

    static String toJson(TableDescription table) {
        return Json.write(new Stored(
                FORMAT,
                table.database(),
                table.table(),
                TypeText.of(table.rowType()),
                table.primaryKey(),
                table.partitionColumns(),
                table.properties(),
                table.comment(),
                table.version(),
                table.changes()));
    }

    static TableDescription parse(String json) {
        JsonNode tree = Json.parse(json);
        if (tree.path("format").asInt() != FORMAT) {
            throw new InvalidRequestException("A table's description has the format version " + tree.path("format")
                    + ", and this release reads only " + FORMAT + ". Use the release that wrote it, or a later one.");
        }
        Stored stored = Json.MAPPER.convertValue(tree, Stored.class);
        return new TableDescription(
                stored.database,
                stored.table,
                (RowType) LogicalTypes.parse(stored.rowType),
                stored.primaryKey,
                stored.partitionColumns,
                stored.properties,
                stored.comment,
                stored.version,
                stored.changes);
    }
}
