package kindling.tensor;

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
}
