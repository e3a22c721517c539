/**
 * Data-parallel training: executors hold the rows and compute gradients, and the driver holds the
 * weights.
 */
package kindling.spark.train;
