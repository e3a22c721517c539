/** Internal: finds the values of given ranks in a distributed tensor, without sorting it. */
package kindling.spark.tensor.internal.selection;
