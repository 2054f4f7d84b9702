/** Parquet files. Pages are encoded here, column by column; headers, indexes and footers are parquet-java's. */
@NullMarked
package io.flinkdelta.parquet;

import org.jspecify.annotations.NullMarked;
