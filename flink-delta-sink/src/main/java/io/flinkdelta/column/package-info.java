/** Rows as primitive arrays on the heap, one per column: what the encoders read and the shredders fill. */
@NullMarked
package io.flinkdelta.column;

import org.jspecify.annotations.NullMarked;
