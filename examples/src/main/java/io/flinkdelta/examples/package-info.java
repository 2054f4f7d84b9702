/** Short jobs to run and to copy. */
@NullMarked
package io.flinkdelta.examples;

import org.jspecify.annotations.NullMarked;
