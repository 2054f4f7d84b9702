/** The {@code delta-catalog}: databases and tables as folders, with each table's log as the only truth. */
@NullMarked
package io.flinkdelta.table.catalog;

import org.jspecify.annotations.NullMarked;
