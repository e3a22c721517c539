/**
 * Internal: the executors' side of a fit, which computes gradients and metrics. Start reading at
 * {@link kindling.spark.train.internal.worker.Worker}.
 */
package kindling.spark.train.internal.worker;
