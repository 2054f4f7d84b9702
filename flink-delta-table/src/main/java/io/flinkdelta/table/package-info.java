/** The {@code delta} connector of Flink SQL and the Table API. */
@NullMarked
package io.flinkdelta.table;

import org.jspecify.annotations.NullMarked;
