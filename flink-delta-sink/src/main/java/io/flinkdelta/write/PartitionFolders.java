package io.flinkdelta.write;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.flinkdelta.batch.PartitionKey;
import java.io.File;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.HexFormat;
import java.util.List;

/** Hive-style folder names. They are only a convention: readers take partition values from the log. */
final class PartitionFolders {
    private static final String NULL_VALUE = "__HIVE_DEFAULT_PARTITION__";
    /** Hive's list, and the characters that Windows forbids besides. */
    private static final String ESCAPED = "\"#%'*/:=?\\{[]^\u007F" + (File.separatorChar == '\\' ? " <>|" : "");
    /** File systems allow 255 bytes a name, and object stores 1,024 a path. */
    private static final int MAX_NAME_BYTES = 200;

    private PartitionFolders() {}

    /** The folders of a partition, each followed by a slash. */
    static String of(List<String> columns, PartitionKey key) {
        StringBuilder path = new StringBuilder();
        for (int i = 0; i < columns.size(); i++) {
            String value = key.values().get(i);
            // A leading underscore or dot would hide the folder from vacuum and from other tools.
            String column = escape(columns.get(i)).replaceFirst("^_", "%5F").replaceFirst("^\\.", "%2E");
            path.append(shorten(column + "=" + (value == null ? NULL_VALUE : escape(value))))
                    .append('/');
        }
        return path.toString();
    }

    private static String escape(String text) {
        StringBuilder escaped = new StringBuilder();
        text.chars().forEach(c -> {
            if (c < ' ' || ESCAPED.indexOf(c) >= 0) {
                escaped.append('%').append(HexFormat.of().withUpperCase().toHexDigits((byte) c));
            } else {
                escaped.append((char) c);
            }
        });
        return escaped.toString();
    }

    /** Two long values may end up in one folder, which does no harm: file names are unique. */
    private static String shorten(String name) {
        CharBuffer chars = CharBuffer.wrap(name);
        UTF_8.newEncoder().encode(chars, ByteBuffer.allocate(MAX_NAME_BYTES), true);
        return name.substring(0, chars.position());
    }
}
