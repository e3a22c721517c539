/** Internal: what workers ask and the driver replies, and how that is encoded. */
package kindling.spark.train.internal.protocol;
