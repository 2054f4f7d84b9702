package io.flinkdelta.table.catalog;

import io.flinkdelta.InvalidRequestException;
import java.util.regex.Pattern;

/** A view's query as Flink writes it for a catalog: with full names, each in backticks, and keywords in upper case. */
final class ExpandedQuery {
    private static final Pattern HINT_OR_QUOTED = Pattern.compile("(?s)(/\\*\\+.*?\\*/)|'[^']*'|`[^`]*`");

    // The patterns below meet the query without its hints, and with a _ for each name and each text.

    /** Flink writes a product with spaces, and {@code COUNT(*)} without. {@code TABLE t} means {@code SELECT * FROM t}. */
    private static final Pattern ALL_COLUMNS =
            Pattern.compile("(SELECT|DISTINCT|ALL|,)\\s+\\*|\\.\\*|(^|UNION|INTERSECT|EXCEPT|ALL)[\\s(]*TABLE _");

    /** The query around it takes these columns by their names, or takes none. */
    private static final Pattern STAR_OF_SUBQUERY = Pattern.compile("(FROM|JOIN|EXISTS) \\(SELECT \\*");

    /** A set operation, and the columns of an alias as in {@code AS u (a, b)}, go by position. */
    private static final Pattern BY_POSITION = Pattern.compile("UNION|INTERSECT|EXCEPT|_ \\(_");

    private static final Pattern REPEATED_CLAUSE = Pattern.compile("(?s)(ORDER BY|OFFSET|FETCH NEXT).*\\1");

    private ExpandedQuery() {}

    /** Refuses a query that would not mean the same, or not be read at all, in a later session. */
    static void requireStable(String query) {
        String bare = HINT_OR_QUOTED.matcher(query).replaceAll(found -> found.group(1) == null ? "_" : "");
        refuseStar(bare);
        refuseRepeatedClause(bare);
    }

    /** Flink matches a query's columns to the view's by position, so a {@code *} would follow a table's changes wrongly. */
    private static void refuseStar(String query) {
        String rest = BY_POSITION.matcher(query).find()
                ? query
                : STAR_OF_SUBQUERY.matcher(query).replaceAll("");
        if (ALL_COLUMNS.matcher(rest).find()) {
            throw new InvalidRequestException(
                    "its query selects all columns of a table, and in this Flink a view does not"
                            + " remember which columns that means. List them, or use CREATE TEMPORARY VIEW.");
        }
    }

    /** Flink 2.2.0 writes a query's last clauses twice (FLINK-38950). */
    private static void refuseRepeatedClause(String query) {
        StringBuilder outermost = new StringBuilder();
        int depth = 0;
        for (int i = 0; i < query.length(); i++) {
            char next = query.charAt(i);
            depth += next == '(' ? 1 : next == ')' ? -1 : 0;
            if (depth == 0) {
                outermost.append(next);
            }
        }
        if (REPEATED_CLAUSE.matcher(outermost).find()) {
            throw new InvalidRequestException(
                    "this Flink cannot read a view whose query ends in ORDER BY or LIMIT. Make"
                            + " that query a subquery, as in SELECT a FROM (SELECT a FROM t ORDER BY a LIMIT 3).");
        }
    }
}
