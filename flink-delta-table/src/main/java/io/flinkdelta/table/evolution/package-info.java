/** Decides at planning how a statement's columns meet an existing table's. */
@NullMarked
package io.flinkdelta.table.evolution;

import org.jspecify.annotations.NullMarked;
