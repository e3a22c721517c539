/** Internal: QR along a tree, and least squares. */
package kindling.spark.tensor.internal.decompositions;
