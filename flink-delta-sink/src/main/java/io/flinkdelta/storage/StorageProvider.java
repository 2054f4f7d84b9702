package io.flinkdelta.storage;

/** Opens tables under one URI scheme. Implementations are found through {@link ServiceLoader}. */
public interface StorageProvider {

    /** The scheme, in lower case. */
    String scheme();

    Storage open(TablePath table);
}
