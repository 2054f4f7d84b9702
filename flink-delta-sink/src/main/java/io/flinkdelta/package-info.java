/** What every layer shares: the exception that users see, and JSON. */
@NullMarked
package io.flinkdelta;

import org.jspecify.annotations.NullMarked;
