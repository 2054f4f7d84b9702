/** Rows that wait for a file: Arrow micro-partitions by partition key, in memory or spilled. */
@NullMarked
package io.flinkdelta.batch;

import org.jspecify.annotations.NullMarked;
