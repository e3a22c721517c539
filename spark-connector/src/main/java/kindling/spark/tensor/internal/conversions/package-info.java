/** Internal: tensors from and to frames, MLlib's matrices and files. */
package kindling.spark.tensor.internal.conversions;
