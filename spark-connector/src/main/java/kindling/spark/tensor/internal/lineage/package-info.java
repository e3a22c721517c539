/** Internal: the driver's record of a tensor's operations, and the RDDs that are built from it. */
package kindling.spark.tensor.internal.lineage;
