package kindling.spark.tensor.internal.fusion;

import java.io.Serializable;
import kindling.tensor.Tensor;

/** Computes from the blocks with one number, which are on the task's device and stay unchanged. */
@FunctionalInterface
public interface BlockKernel<T> extends Serializable {
  T apply(int number, Tensor[] blocks);
}
