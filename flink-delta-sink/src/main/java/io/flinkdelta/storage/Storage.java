package io.flinkdelta.storage;

import java.io.IOException;
import java.nio.channels.SeekableByteChannel;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;

/** The files of one table. Paths are relative to its root, separated by slashes and not encoded. */
public interface Storage {

    /** How a new file becomes visible. */
    enum Visibility {
        /** Nobody else uses the name, and nobody reads the file before the log names it. */
        UNIQUE,
        /** Whole or not at all, and only if the name is free, also between processes. */
        IF_ABSENT,
        /** Whole or not at all, in place of any file of that name. */
        REPLACE
    }

    /** What a name in a folder stands for. */
    enum Kind {
        FILE,
        FOLDER,
        LINK
    }

    /** A file's name within its folder, its length, and when it was written, in epoch milliseconds. */
    record FileInfo(String name, long size, long modified) {}

    /** Lists the files directly inside a folder, by name. An absent folder has none. */
    List<FileInfo> list(String folder) throws IOException;

    /** Names everything directly inside a folder, in order, and follows no link. An absent folder has nothing. */
    SortedMap<String, Kind> entries(String folder) throws IOException;

    /** Makes a folder exist, with its parents, though it is empty. */
    void createFolder(String folder) throws IOException;

    Optional<FileInfo> stat(String path) throws IOException;

    /** Opens a file, or throws {@link NoSuchFileException}. */
    SeekableByteChannel open(String path) throws IOException;

    Upload create(String path, Visibility visibility) throws IOException;

    /** Deletes a file, a link or an empty folder, if it exists. */
    void delete(String path) throws IOException;
}
