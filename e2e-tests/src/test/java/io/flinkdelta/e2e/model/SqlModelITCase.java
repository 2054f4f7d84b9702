package io.flinkdelta.e2e.model;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** After each of a random sequence of statements, the table and the answers equal a model's. See docs/development.md. */
class SqlModelITCase {
    private static final Long FIRST_SEED = Long.getLong("model.seed");
    private static final int SEQUENCES = Integer.getInteger("model.sequences", 4);

    private static final List<Kind> KINDS = Stream.of(
                    Inserts.KINDS,
                    Edits.KINDS,
                    Replication.KINDS,
                    ChangelogQueries.KINDS,
                    Definitions.KINDS,
                    Alterations.KINDS,
                    OtherJobs.KINDS,
                    Reads.KINDS)
            .flatMap(List::stream)
            .filter(kind -> kind.name().matches(System.getProperty("model.kinds", ".*")))
            .toList();

    private static final Map<Long, Set<String>> EXERCISED_BY_SEED = new ConcurrentHashMap<>();

    static LongStream seeds() {
        return LongStream.range(0, SEQUENCES).map(i -> i + (FIRST_SEED == null ? 1 : FIRST_SEED));
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("seeds")
    void theTableFollowsTheModel(long seed, @TempDir(cleanup = CleanupMode.ON_SUCCESS) Path folder) {
        try (FinalCheckpoints repeated = new FinalCheckpoints()) {
            EXERCISED_BY_SEED.put(seed, new Sequence(seed, folder).run(KINDS));
        }
    }

    /** A restore or a replace would take the new columns away, and an insert of some columns cannot fill them. */
    @ParameterizedTest(name = "seed {0}")
    @ValueSource(longs = {1, 4})
    void theTableFollowsTheModelThroughChangesOfTypes(long seed, @TempDir Path folder) {
        List<Kind> others = Stream.of(Inserts.KINDS, Edits.KINDS, Reads.KINDS, OtherJobs.KINDS)
                .flatMap(List::stream)
                .filter(kind -> kind.name().matches("insert( from itself)?|overwrite|delete|update|compact|filter.*"))
                .toList();
        List<Kind> changes = TypeChanges.kinds();
        List<Kind> kinds =
                Stream.of(changes, others, others).flatMap(List::stream).toList();

        try (FinalCheckpoints repeated = new FinalCheckpoints()) {
            assertThat(new Sequence(seed, folder).run(kinds))
                    .containsAll(changes.stream().map(Kind::name).toList());
        }
    }

    /** The default seeds must reach everything, unless one has failed already. Other seeds, and Flink 1.20, need not. */
    @AfterAll
    static void everyKindWasExercised() {
        if (FIRST_SEED == null && Definitions.replacesWithKey() && EXERCISED_BY_SEED.size() == SEQUENCES) {
            assertThat(EXERCISED_BY_SEED.values().stream().flatMap(Set::stream).distinct())
                    .containsAll(KINDS.stream().map(Kind::name).toList())
                    .contains(
                            "streaming mode",
                            "batch mode",
                            "by path",
                            "through the catalog",
                            "compiled plan",
                            "conflict");
        }
    }
}
