package io.flinkdelta.log;

import org.jspecify.annotations.Nullable;

/** An action on a logical file: a data file together with its deletion vector. */
public sealed interface FileAction extends Action permits AddFile, RemoveFile {

    /** The data file as a URI, relative to the table or absolute. */
    String path();

    @Nullable
    DeletionVector deletionVector();
}
