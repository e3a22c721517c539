/** Internal: how a tensor is cut into blocks, and the blocks into partitions. */
package kindling.spark.tensor.internal.grid;
