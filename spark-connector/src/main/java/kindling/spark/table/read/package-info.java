/**
 * Internal: reads a user's files into a {@link kindling.spark.table.read.RawTable} of named columns
 * and plain cells. Start reading at {@link kindling.spark.table.read.TableReader}.
 */
package kindling.spark.table.read;
