package io.flinkdelta;

import java.io.IOException;

/** Takes values, and may do I/O for each. */
public interface IoConsumer<T> {
    void accept(T value) throws IOException;
}
