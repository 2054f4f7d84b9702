package io.flinkdelta.storage;

import io.flinkdelta.DeltaException;
import java.io.File;
import java.io.Serializable;
import java.net.URI;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.ServiceLoader;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.core.fs.FileSystem;

/**
 * The location of a table, the same however it was typed.
 *
 * @param path absolute, decoded, and without a trailing slash
 */
public record TablePath(String scheme, String authority, String path) implements Serializable {
    private static final String LOCAL = "file";
    // Two letters at least, so that a Windows drive is no scheme.
    private static final Pattern WITH_SCHEME = Pattern.compile("([a-zA-Z][a-zA-Z0-9+.-]+):(?://([^/]*))?(/.*)?");

    /** Reads a URI, or a plain path on Flink's default file system. Refuses a store that we cannot commit to. */
    public static TablePath parse(String text) {
        String location = text.strip();
        if (location.isEmpty() || location.startsWith("~")) {
            throw new DeltaException("the table path '" + text + "' names no folder, and '~' is not expanded."
                    + " Give a full path, such as 'file:///data/events'.");
        }
        Matcher uri = WITH_SCHEME.matcher(location);
        TablePath table = uri.matches() ? fromUri(uri) : onDefaultFileSystem(location);
        table.provider();
        if (table.path.isEmpty() || table.path.endsWith("/_delta_log")) {
            throw new DeltaException("the table path '" + table + "' is not a table's folder."
                    + " Name the folder that holds, or is to hold, _delta_log.");
        }
        return table;
    }

    private static TablePath fromUri(Matcher uri) {
        String scheme = uri.group(1).toLowerCase(Locale.ROOT);
        String authority = Objects.requireNonNullElse(uri.group(2), "");
        String path = Objects.requireNonNullElse(uri.group(3), "");
        if (scheme.equals(LOCAL)) {
            if (!authority.isEmpty() && !authority.equalsIgnoreCase("localhost")) {
                throw new DeltaException("the table path '" + uri.group() + "' names a host, '" + authority
                        + "'. A local path has three slashes: 'file:///" + authority + path + "'.");
            }
            authority = "";
        }
        return of(scheme, authority, UriPaths.decode(path));
    }

    private static TablePath onDefaultFileSystem(String path) {
        URI root = FileSystem.getDefaultFsUri();
        String absolute = root.getScheme().equals(LOCAL) ? new File(path).getAbsolutePath() : path;
        return of(root.getScheme(), Objects.requireNonNullElse(root.getAuthority(), ""), absolute);
    }

    private static TablePath of(String scheme, String authority, String path) {
        String absolute =
                UriPaths.encode("/" + path.replace(File.separatorChar, '/')).replaceAll("/+", "/");
        String normal = URI.create(absolute).normalize().getPath();
        return new TablePath(scheme, authority, normal.replaceFirst("/$", ""));
    }

    /** A folder inside this one. The caller vouches that the path does not lead out of it. */
    public TablePath child(String relative) {
        return new TablePath(scheme, authority, path + "/" + relative);
    }

    /** The text that {@link #parse} turns into this location, whatever characters it has. */
    public String toUri() {
        return scheme + "://" + authority + UriPaths.encode(path);
    }

    public Storage open() {
        return provider().open(this);
    }

    private StorageProvider provider() {
        Map<String, StorageProvider> providers = new TreeMap<>();
        ServiceLoader.load(StorageProvider.class, StorageProvider.class.getClassLoader())
                .forEach(provider -> providers.put(provider.scheme(), provider));
        StorageProvider provider = providers.get(scheme);
        if (provider == null) {
            // The rest of the location stays out of the message: it may hold credentials.
            throw new DeltaException("the table path has the scheme '" + scheme
                    + "', on which this connector cannot commit atomically. Use one of " + providers.keySet() + ".");
        }
        return provider;
    }

    @Override
    public String toString() {
        return scheme + "://" + authority + path;
    }
}
