/** Internal: what every part of the connector needs of Spark. */
package kindling.spark.internal;
