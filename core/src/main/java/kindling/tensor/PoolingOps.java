package kindling.tensor;

import kindling.backend.Reduce;

/**
 * Pooling, and other reductions over sliding windows. Pooling takes {@code [batch, channels,
 * length]} or {@code [batch, channels, height, width]}, and the batch dimension may be left out.
 * Elements at the end that do not fill a window are left out.
 */
public sealed interface PoolingOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  /** As {@link #maxPool2d}, along one axis. */
  default Tensor maxPool1d(Pool pool) {
    return Pooling.max("maxPool1d", self(), 1, pool);
  }

  /**
   * The largest element of each window, or NaN if it has one; padding never wins. The gradient goes
   * to one element: the first of equal ones, or the last NaN.
   */
  default Tensor maxPool2d(Pool pool) {
    return Pooling.max("maxPool2d", self(), 2, pool);
  }

  /** As {@link #avgPool2d}, along one axis. */
  default Tensor avgPool1d(Pool pool) {
    return Pooling.average("avgPool1d", self(), 1, pool);
  }

  /**
   * The mean of each window; see {@link Pool#countIncludePad(boolean)}. A mean of integers is
   * truncated toward zero.
   */
  default Tensor avgPool2d(Pool pool) {
    return Pooling.average("avgPool2d", self(), 2, pool);
  }

  /**
   * The sum of each window over the last dimensions, of which the window has one for each of its
   * sizes: {@code Pool.of(3).stride(1)} gives a moving sum along the last. Padding may have any
   * width and adds nothing. Integers give I64.
   */
  default Tensor windowSum(Pool window) {
    return Sliding.reduce("windowSum", Reduce.SUM, self(), window);
  }

  /** As {@link #windowSum}, for the product. Padding counts as one. */
  default Tensor windowProd(Pool window) {
    return Sliding.reduce("windowProd", Reduce.PRODUCT, self(), window);
  }

  /**
   * The largest element of each window of {@link #windowSum}, or NaN if it has one. Padding counts
   * as the dtype's lowest value. Unlike in max pooling, ties share the gradient equally.
   */
  default Tensor windowMax(Pool window) {
    return Sliding.reduce("windowMax", Reduce.MAX, self(), window);
  }

  /** As {@link #windowMax}, for the smallest element. Padding counts as the highest value. */
  default Tensor windowMin(Pool window) {
    return Sliding.reduce("windowMin", Reduce.MIN, self(), window);
  }
}
