/** What a task runs on one block: a chain of operations, in one pass and on pooled memory. */
package kindling.spark.tensor.internal.fusion;
