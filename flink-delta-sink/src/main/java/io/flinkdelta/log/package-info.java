/** The Delta log: actions, snapshots, table features, commits and log upkeep. Nothing here needs Flink's runtime. */
@NullMarked
package io.flinkdelta.log;

import org.jspecify.annotations.NullMarked;
