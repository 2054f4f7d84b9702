package io.flinkdelta.table.catalog;

import com.fasterxml.jackson.databind.JsonNode;
import io.flinkdelta.DeltaException;
import io.flinkdelta.InvalidRequestException;
import io.flinkdelta.Json;
import io.flinkdelta.schema.TypeText;
import io.flinkdelta.storage.StorageProviders;
import io.flinkdelta.table.compat.TimeTravelClause;
import io.flinkdelta.table.metastore.Views;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogView;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.ResolvedCatalogView;
import org.jspecify.annotations.Nullable;

/** A catalog's views, each kept as JSON. Only Flink can read them, since the query is in its dialect. */
record StoredViews(Optional<Views> store) {
    private static final int VERSION = 1;
    private static final Pattern HINT = Pattern.compile("(?s)/\\*\\+.*?\\*/");
    private static final Pattern KEY = Pattern.compile("['`]([^'`]*)['`]\\s*=");

    /** The expanded query has full names, so it means the same in any current database. */
    record View(int version, @Nullable String comment, String query, String expandedQuery, List<ViewColumn> columns) {}

    record ViewColumn(String name, String type) {}

    List<String> list(String database) throws IOException {
        return store.isPresent() ? store.get().list(database) : List.of();
    }

    boolean has(ObjectPath name) throws IOException {
        return text(name).isPresent();
    }

    Optional<CatalogView> find(ObjectPath name) throws IOException {
        Optional<CatalogView> view = text(name).map(StoredViews::parse);
        if (view.isPresent() && TimeTravelClause.ofLookup().isPresent()) {
            throw noTimeTravel();
        }
        return view;
    }

    private Optional<String> text(ObjectPath name) throws IOException {
        return store.isPresent() ? store.get().find(name) : Optional.empty();
    }

    /** Returns false if the name is taken. */
    boolean create(ObjectPath name, CatalogBaseTable view) throws IOException {
        return required().create(name, write(view));
    }

    void replace(ObjectPath name, CatalogBaseTable view) throws IOException {
        required().replace(name, write(view));
    }

    /** Returns false if the new name is taken. A crash may leave the view under both. */
    boolean rename(ObjectPath name, String newName) throws IOException {
        String definition = text(name).orElseThrow(StoredTable::droppedJustNow);
        boolean created = required().create(new ObjectPath(name.getDatabaseName(), newName), definition);
        if (created) {
            drop(name);
        }
        return created;
    }

    void drop(ObjectPath name) throws IOException {
        required().drop(name);
    }

    private Views required() {
        return store.orElseThrow(() -> new InvalidRequestException(
                "this metastore keeps only Delta tables for Flink. Use CREATE TEMPORARY VIEW, or another catalog."));
    }

    static DeltaException noTimeTravel() {
        return new InvalidRequestException(
                "it is a view, which has no history. Put FOR SYSTEM_TIME AS OF after the tables in its query.");
    }

    private static String write(CatalogBaseTable definition) {
        if (!(definition instanceof ResolvedCatalogView view)) {
            throw new InvalidRequestException("it is neither a Delta table nor a view. Use another catalog for it.");
        }
        refuseStoreOptions(view.getOriginalQuery());
        ExpandedQuery.requireStable(view.getExpandedQuery());
        List<ViewColumn> columns = view.getResolvedSchema().getColumns().stream()
                .map(column -> new ViewColumn(
                        column.getName(), TypeText.of(column.getDataType().getLogicalType())))
                .toList();
        return Json.write(
                new View(VERSION, view.getComment(), view.getOriginalQuery(), view.getExpandedQuery(), columns));
    }

    /** They may be secrets, and everyone who reads the warehouse can read the view. */
    private static void refuseStoreOptions(String query) {
        HINT.matcher(query)
                .results()
                .flatMap(hint -> KEY.matcher(hint.group()).results())
                .map(key -> key.group(1))
                .filter(StorageProviders::isBuiltInOption)
                .findFirst()
                .ifPresent(key -> {
                    throw new InvalidRequestException("a hint in its query has the option '" + key
                            + "', which a view must not keep. Set it in CREATE CATALOG or in Flink's configuration.");
                });
    }

    private static CatalogView parse(String text) {
        JsonNode json = Json.parse(text);
        if (json.path("version").asInt() != VERSION) {
            throw new InvalidRequestException("it is a view of the format " + json.get("version")
                    + ". Use a newer connector, or delete its folder.");
        }
        View view = Json.MAPPER.convertValue(json, View.class);
        Schema.Builder schema = Schema.newBuilder();
        view.columns().forEach(column -> schema.column(column.name(), column.type()));
        return CatalogView.of(schema.build(), view.comment(), view.query(), view.expandedQuery(), Map.of());
    }
}
