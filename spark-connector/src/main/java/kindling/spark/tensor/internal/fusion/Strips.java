package kindling.spark.tensor.internal.fusion;

import java.util.function.IntPredicate;
import kindling.Device;
import kindling.Layout;
import kindling.tensor.Tensor;

/**
 * A block cut along its first long axis into parts that fit in the processor's cache. The cuts
 * follow from the shape alone, since sums depend on them.
 *
 * @param length positions of the axis to a strip
 */
record Strips(int axis, long size, long length) {
  private static final long ELEMENTS = 64 << 10;

  /** Keeps the partial results of a reduction far smaller than the block. */
  private static final long FEWEST_REDUCED = 64;

  static Strips of(long[] shape, Device device, IntPredicate reduced) {
    int axis = 0;
    while (axis < shape.length && shape[axis] == 1) {
      axis++;
    }
    if (axis == shape.length || device.isCuda()) {
      return new Strips(0, 1, 1);
    }
    long each = Layout.of(shape).count() / shape[axis];
    return new Strips(
        axis, shape[axis], Math.max(reduced.test(axis) ? FEWEST_REDUCED : 1, ELEMENTS / each));
  }

  int count() {
    return Math.toIntExact((size - 1) / length + 1);
  }

  /** One strip of a tensor that has the block's rank, and broadcasts to its shape. */
  Tensor cut(Tensor tensor, int strip) {
    long start = strip * length;
    return count() == 1 || tensor.size(axis) == 1
        ? tensor
        : tensor.narrow(axis, start, Math.min(length, size - start));
  }
}
