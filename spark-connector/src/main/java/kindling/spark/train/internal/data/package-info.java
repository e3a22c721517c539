/**
 * Internal: turns the rows of a frame or a tensor into cached shards, and reads batches from them.
 */
package kindling.spark.train.internal.data;
