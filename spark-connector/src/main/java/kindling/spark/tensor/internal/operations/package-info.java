/**
 * Internal: how each operation cuts, moves and joins blocks, and what it records for its gradient.
 */
package kindling.spark.tensor.internal.operations;
