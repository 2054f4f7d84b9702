/**
 * The DataStream API ({@link io.flinkdelta.sink.DeltaSink}, its builder and its options), and the operators behind it:
 * writers, one aggregator, one committer.
 */
@NullMarked
package io.flinkdelta.sink;

import org.jspecify.annotations.NullMarked;
