package io.flinkdelta.sink;

/** Tells a restored writer that its table has existed, so that it does not create another in place of a missing one. */
record WriterState(String tableId) {}
