package io.flinkdelta.sink;

import io.flinkdelta.Json;
import java.io.IOException;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** Stores a record as JSON, by the names of its components. Renaming one needs a new version and a migration. */
final class StateSerializer<T> implements SimpleVersionedSerializer<T> {
    private static final int VERSION = 1;

    private final Class<T> type;

    StateSerializer(Class<T> type) {
        this.type = type;
    }

    @Override
    public int getVersion() {
        return VERSION;
    }

    @Override
    public byte[] serialize(T value) throws IOException {
        return Json.MAPPER.writeValueAsBytes(value);
    }

    @Override
    public T deserialize(int version, byte[] serialized) throws IOException {
        if (version != VERSION) {
            throw new IOException(
                    "The state of the Delta sink has format version " + version + ", and this release reads only "
                            + VERSION + ". Restore it with the release that wrote it, or a later one.");
        }
        return Json.MAPPER.readValue(serialized, type);
    }
}
