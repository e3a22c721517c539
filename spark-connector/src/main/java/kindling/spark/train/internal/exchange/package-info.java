/**
 * Internal: adds gradients and hands out weights. It depends on neither the driver nor the workers,
 * so either may run it.
 */
package kindling.spark.train.internal.exchange;
