/** From Flink rows to finished data files: matching columns, partitioning, the memory budget, rolling, statistics. */
@NullMarked
package io.flinkdelta.write;

import org.jspecify.annotations.NullMarked;
