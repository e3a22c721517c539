/**
 * Internal: the driver's side of a fit, which assigns shards, gathers each step and hands it to the
 * training loop. Start reading at {@link kindling.spark.train.internal.driver.Aggregator}.
 */
package kindling.spark.train.internal.driver;
