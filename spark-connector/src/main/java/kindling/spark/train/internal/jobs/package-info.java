/** Internal: starts, names, watches and cancels a fit's Spark jobs. */
package kindling.spark.train.internal.jobs;
