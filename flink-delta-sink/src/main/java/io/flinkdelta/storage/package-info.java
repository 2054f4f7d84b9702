/** Where a table's files live, and the few operations that a store must offer. */
@NullMarked
package io.flinkdelta.storage;

import org.jspecify.annotations.NullMarked;
