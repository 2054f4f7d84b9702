package io.flinkdelta.examples;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** Shows what one job adds to a table: the progress while it runs, and then its commits. */
final class Report {
    private static final long POLL_MILLIS = 200;
    private static final String LINE = "%7s  %-12s  %10s  %5s  %11s%n";

    private final PrintWriter out;
    private final Path table;
    private final long firstVersion;

    /** To be created before the job starts, as it leaves out the commits that are already there. */
    Report(PrintWriter out, Path table) throws IOException {
        this.out = out;
        this.table = table;
        this.firstVersion = Commit.nextVersion(table);
    }

    /** Returns when the job has ended, or throws its failure. */
    void showProgress(Future<?> job, long totalRows) throws IOException, InterruptedException, ExecutionException {
        long shown = -1;
        try {
            boolean done;
            do {
                Thread.sleep(POLL_MILLIS);
                done = job.isDone();
                long rows = Commit.readFrom(firstVersion, table).stream()
                        .mapToLong(Commit::rows)
                        .sum();
                if (rows != shown) {
                    out.printf(Locale.ROOT, "\rCommitted %,d of %,d rows", rows, totalRows)
                            .flush();
                    shown = rows;
                }
            } while (!done);
        } finally {
            out.println();
        }
        job.get();
    }

    void showCommits() throws IOException {
        out.println();
        out.printf(LINE, "version", "operation", "checkpoint", "files", "rows");
        for (Commit commit : Commit.readFrom(firstVersion, table)) {
            out.printf(LINE, commit.version(), commit.operation(), commit.checkpoint(), commit.files(), commit.rows());
        }
        out.println();
        out.println("The table is in " + table);
    }
}
