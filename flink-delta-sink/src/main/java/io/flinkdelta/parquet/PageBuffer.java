package io.flinkdelta.parquet;

import io.flinkdelta.column.Bytes;
import java.io.IOException;

/** The working memory in which a page is built. One serves all the columns and files of a thread. */
public final class PageBuffer {
    private final Codec codec;
    private final Bytes page = new Bytes();
    private final Bytes compressed = new Bytes();
    private int[] ids = new int[0];

    public PageBuffer(Codec codec) {
        this.codec = codec;
    }

    Codec codec() {
        return codec;
    }

    /** Starts a new page and returns its content, to be appended to. */
    Bytes start() {
        page.truncate(0);
        return page;
    }

    byte[] compress() throws IOException {
        return codec.compress(page, compressed);
    }

    int[] ids(int count) {
        if (ids.length < count) {
            ids = new int[count];
        }
        return ids;
    }

    /** Gives the memory back if unusually large values left more than {@code limit}. */
    public void trim(long limit) {
        if (retainedBytes() > limit) {
            page.release();
            compressed.release();
            ids = new int[0];
        }
    }

    public long retainedBytes() {

        return (long) page.array().length + compressed.array().length + (long) ids.length * Integer.BYTES;
    }
}
