package io.flinkdelta.parquet;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import io.airlift.compress.lz4.Lz4Decompressor;
import io.airlift.compress.lz4.Lz4HadoopStreams;
import io.flinkdelta.DeltaException;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.SeekableByteChannel;
import java.util.Arrays;
import java.util.zip.CRC32;
import java.util.zip.GZIPInputStream;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.page.DataPage;
import org.apache.parquet.column.page.DataPageV1;
import org.apache.parquet.column.page.DataPageV2;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.page.PageReader;
import org.apache.parquet.format.DataPageHeader;
import org.apache.parquet.format.DataPageHeaderV2;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.PageType;
import org.apache.parquet.format.Util;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.jspecify.annotations.Nullable;
import org.xerial.snappy.Snappy;

/**
 * Reads a column chunk one page at a time. parquet-java's own file reader needs Hadoop, and holds a whole row group in
 * memory.
 */
final class ChunkReader implements PageReader {
    private final SeekableByteChannel file;
    private final ColumnChunkMetaData chunk;
    private long position;
    private long valuesRead;

    ChunkReader(SeekableByteChannel file, ColumnChunkMetaData chunk) {
        this.file = file;
        this.chunk = chunk;
        this.position = chunk.getStartingPos();
    }

    private record RawPage(
            PageHeader header,
            @SuppressWarnings("ArrayRecordComponent") byte[] body,
            long end) {}

    @Override
    public long getTotalValueCount() {
        return chunk.getValueCount();
    }

    @Override
    public @Nullable DictionaryPage readDictionaryPage() {
        try {
            RawPage page = peek();
            PageHeader header = page.header;
            if (header.type != PageType.DICTIONARY_PAGE) {
                return null;
            }
            position = page.end;
            return new DictionaryPage(
                    decompress(page.body, header.uncompressed_page_size),
                    header.dictionary_page_header.num_values,
                    encoding(header.dictionary_page_header.encoding));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public @Nullable DataPage readPage() {
        if (valuesRead >= chunk.getValueCount()) {
            return null;
        }
        try {
            RawPage page = peek();
            position = page.end;
            DataPage data = page.header.type == PageType.DATA_PAGE_V2 ? version2(page) : version1(page);
            valuesRead += data.getValueCount();
            return data;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private RawPage peek() throws IOException {
        InputStream in = new BufferedInputStream(Channels.newInputStream(file.position(position)));
        CountingStream counted = new CountingStream(in);
        PageHeader header;
        try {
            header = Util.readPageHeader(counted);
        } catch (IOException e) {
            throw new DeltaException("a page header of the column " + chunk.getPath() + " cannot be read", e);
        }
        byte[] body = in.readNBytes(header.compressed_page_size);
        CRC32 checksum = new CRC32();
        checksum.update(body);
        if (body.length != header.compressed_page_size
                || (header.isSetCrc() && header.crc != (int) checksum.getValue())) {
            throw new DeltaException("a page of the column " + chunk.getPath() + " is cut short or fails its checksum");
        }
        return new RawPage(header, body, position + counted.count + body.length);
    }

    private DataPage version1(RawPage page) throws IOException {
        DataPageHeader header = page.header.data_page_header;
        int size = page.header.uncompressed_page_size;
        return new DataPageV1(
                decompress(page.body, size),
                header.num_values,
                size,
                null,
                encoding(header.repetition_level_encoding),
                encoding(header.definition_level_encoding),
                encoding(header.encoding));
    }

    private DataPage version2(RawPage page) throws IOException {
        DataPageHeaderV2 header = page.header.data_page_header_v2;
        int repetitions = header.repetition_levels_byte_length;
        int levels = repetitions + header.definition_levels_byte_length;
        byte[] values = Arrays.copyOfRange(page.body, levels, page.body.length);
        return DataPageV2.uncompressed(
                header.num_rows,
                header.num_nulls,
                header.num_values,
                BytesInput.from(page.body, 0, repetitions),
                BytesInput.from(page.body, repetitions, levels - repetitions),
                encoding(header.encoding),
                header.is_compressed && values.length > 0
                        ? decompress(values, page.header.uncompressed_page_size - levels)
                        : BytesInput.from(values),
                null);
    }

    private static Encoding encoding(org.apache.parquet.format.Encoding encoding) {
        return Encoding.valueOf(encoding.name());
    }

    private BytesInput decompress(byte[] bytes, int size) throws IOException {
        InputStream in = new ByteArrayInputStream(bytes);
        return BytesInput.from(
                switch (chunk.getCodec()) {
                    case UNCOMPRESSED -> bytes;
                    case SNAPPY -> Snappy.uncompress(bytes);
                    case GZIP -> drain(new GZIPInputStream(in), size);
                    case ZSTD -> drain(new ZstdInputStreamNoFinalizer(in), size);
                    case LZ4 -> drain(new Lz4HadoopStreams().createInputStream(in), size);
                    case LZ4_RAW -> {
                        byte[] page = new byte[size];
                        new Lz4Decompressor().decompress(bytes, 0, bytes.length, page, 0, size);
                        yield page;
                    }
                    default -> throw new DeltaException("the codec " + chunk.getCodec() + " is not supported");
                });
    }

    private static byte[] drain(InputStream in, int size) throws IOException {
        try (in) {
            return in.readNBytes(size);
        }
    }

    /** A page header does not state its own length. */
    @SuppressWarnings("InputStreamSlowMultibyteRead") // A header is a few dozen bytes.
    private static final class CountingStream extends InputStream {
        private final InputStream in;
        private int count;

        CountingStream(InputStream in) {
            this.in = in;
        }

        @Override
        public int read() throws IOException {
            count++;
            return in.read();
        }
    }
}
