/** Internal: carries requests and replies between the workers and the driver. */
package kindling.spark.train.internal.transport;
