/** Internal: backward passes, and optimizer steps on blocks. */
package kindling.spark.tensor.internal.gradients;
