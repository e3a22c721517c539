package kindling.tensor;

import java.util.Arrays;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.backend.Reduce;
import kindling.backend.Scalar;
import kindling.backend.Strided;

/** The dimensions that a reduction removes from one shape. */
final class Axes {
  private final String operation;
  private final long[] shape;
  private final boolean[] reduced;
  private final boolean keepDim;

  private Axes(String operation, long[] shape, boolean[] reduced, boolean keepDim) {
    this.operation = operation;
    this.shape = shape;
    this.reduced = reduced;
    this.keepDim = keepDim;
  }

  /** As in PyTorch, an empty list means every dimension. */
  static Axes of(String operation, Tensor x, int[] dims, boolean keepDim) {
    boolean[] reduced = Shapes.axes(operation, x, dims);
    if (dims.length == 0) {
      Arrays.fill(reduced, true);
    }
    return new Axes(operation, x.shape(), reduced, keepDim);
  }

  /** A view with one axis moved to the end, for a kernel on rows. A lone value is a row of one. */
  static Strided rows(Strided x, int axis) {
    return x.rank() == 0 ? x.expand(new long[] {1}) : x.moveLast(axis);
  }

  /** How many elements go into each result. */
  long count() {
    long count = 1;
    for (int axis = 0; axis < shape.length; axis++) {
      count *= reduced[axis] ? shape[axis] : 1;
    }
    return count;
  }

  long[] resultShape() {
    if (keepDim) {
      return keptShape();
    }
    int[] kept = where(false);
    long[] sizes = new long[kept.length];
    Arrays.setAll(sizes, i -> shape[kept[i]]);
    return sizes;
  }

  private long[] keptShape() {
    long[] kept = new long[shape.length];
    Arrays.setAll(kept, axis -> reduced[axis] ? 1 : shape[axis]);
    return kept;
  }

  private int[] where(boolean isReduced) {
    int[] axes = new int[shape.length];
    int count = 0;
    for (int axis = 0; axis < shape.length; axis++) {
      if (reduced[axis] == isReduced) {
        axes[count++] = axis;
      }
    }
    return Arrays.copyOf(axes, count);
  }

  private int[] reducedLast() {
    return IntStream.concat(Arrays.stream(where(false)), Arrays.stream(where(true))).toArray();
  }

  /** Applies a function that keeps shapes to a matrix with a row for each result. */
  Tensor byRows(Tensor x, UnaryOperator<Tensor> function) {
    int[] order = reducedLast();
    int[] inverse = new int[order.length];
    for (int i = 0; i < order.length; i++) {
      inverse[order[i]] = i;
    }
    Tensor moved = x.permute(order);
    return function.apply(moved.reshape(-1, count())).reshape(moved.shape()).permute(inverse);
  }

  /** A result, or its gradient, seen at every position that went into it. */
  Tensor spread(Tensor result) {
    return result.reshape(keptShape()).expand(shape);
  }

  void requireElements(Tensor x) {
    if (count() == 0) {
      throw Shapes.error(operation, x, "there are no elements to reduce");
    }
  }

  /** Runs the kernel, and records nothing. */
  Tensor reduce(Reduce function, Tensor x, DType dtype) {
    Strided out = x.data.backend().allocate(dtype, resultShape());
    if (count() == 0 && (function == Reduce.SUM || function == Reduce.PRODUCT)) {
      out.backend().fill(Scalar.of(function == Reduce.SUM ? 0 : 1), out);
      return new Tensor(out);
    }
    requireElements(x);
    int[] axes = where(true);
    int first = axes.length == 0 ? 0 : axes[0];
    if (axes.length == 0 || axes[axes.length - 1] - first == axes.length - 1) {
      out.backend().reduce(function, x.data, first, first + axes.length, out);
    } else {
      int[] order = reducedLast();
      out.backend()
          .reduce(function, x.data.permute(order), order.length - axes.length, order.length, out);
    }
    return new Tensor(out);
  }
}
