/** Tensors as blocks in an RDD. */
package kindling.spark.tensor;
