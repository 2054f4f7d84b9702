/** Delta's types, their JSON and text forms, and their mapping from Flink's. */
@NullMarked
package io.flinkdelta.schema;

import org.jspecify.annotations.NullMarked;
