/**
 * Internal: the command line's options, messages and report. It starts at {@link
 * kindling.spark.cli.Main}, and leaves reading and preparing a table to {@code
 * kindling.spark.table}.
 */
package kindling.spark.cli;
