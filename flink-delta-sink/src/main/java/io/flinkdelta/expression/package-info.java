/** Spark SQL expressions, evaluated over columns with the semantics of Spark 4.1 in ANSI mode. */
@NullMarked
package io.flinkdelta.expression;

import org.jspecify.annotations.NullMarked;
