package io.flinkdelta.e2e.support;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.parquet.io.LocalInputFile;

/** The footers of a table's data files, as parquet-java reads them. */
public final class Footers {
    private Footers() {}

    public static List<ParquetMetadata> of(Log log) throws IOException {
        List<ParquetMetadata> footers = new ArrayList<>();
        for (JsonNode add : log.actions("add")) {
            Path file = log.table().resolve(URI.create(add.get("path").asText()).getPath());
            footers.add(of(file)); } return footers; }

 public static ParquetMetadata of(Path file) throws IOException { try (ParquetFileReader reader = ParquetFileReader.open(new LocalInputFile(file))) { return reader.getFooter(); } }

/** The schema of the newest file, on one line. */
    public static String schema(Log log) throws IOException {
        List<ParquetMetadata> footers = of(log);
        return footers.get(footers.size() - 1)
                .getFileMetaData()
                .getSchema()
                .toString()
                .replaceAll("\\s+", " ");
    }
}
