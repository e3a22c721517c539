package kindling.tensor;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import kindling.Layout;
import kindling.ShapeException;
import org.jspecify.annotations.Nullable;

/** The rules for shapes and dimensions, and the errors for breaking them. */
final class Shapes {
  private Shapes() {}

  static String text(Tensor x) {
    return Arrays.toString(x.shape());
  }

  static ShapeException error(String operation, Tensor x, String problem) {
    return new ShapeException(operation + ": " + text(x) + ": " + problem);
  }

  static ShapeException error(String operation, Tensor a, Tensor b, String problem) {
    return new ShapeException(operation + ": " + text(a) + " and " + text(b) + ": " + problem);
  }

  /** A dimension of {@code x} counted from the front. */
  static int axis(String operation, Tensor x, int dim) {
    return axis(operation, x, dim, x.dim());
  }

  /** As PyTorch does, lets a tensor with no dimensions stand for one of size one. */
  static int axisOrScalar(String operation, Tensor x, int dim) {
    return axis(operation, x, dim, Math.max(1, x.dim()));
  }

  static int axis(String operation, Tensor x, int dim, int rank) {
    if (dim < -rank || dim >= rank) {
      throw error(
          operation,
          x,
          rank == 0
              ? "has no dimensions"
              : "dimension " + dim + " is outside " + -rank + ".." + (rank - 1));
    }
    return dim < 0 ? dim + rank : dim;
  }

  /** Which dimensions a list names, each at most once. */
  static boolean[] axes(String operation, Tensor x, int[] dims) {
    boolean[] named = new boolean[Math.max(1, x.dim())];
    for (int dim : dims) {
      int axis = axisOrScalar(operation, x, dim);
      if (named[axis]) {
        throw error(
            operation, x, "dimension " + axis + " is named twice in " + Arrays.toString(dims));
      }
      named[axis] = true;
    }
    return Arrays.copyOf(named, x.dim());
  }

  static long[] broadcast(String operation, long[] a, long[] b) {
    long[] shape = broadcastOrNull(a, b);
    if (shape == null) {
      throw new ShapeException(
          operation
              + ": "
              + Arrays.toString(a)
              + " and "
              + Arrays.toString(b)
              + " do not broadcast");
    }
    return shape;
  }

  static long @Nullable [] broadcastOrNull(long[] a, long[] b) {
    long[] shape = new long[Math.max(a.length, b.length)];
    for (int back = 1; back <= shape.length; back++) {
      long left = back <= a.length ? a[a.length - back] : 1;
      long right = back <= b.length ? b[b.length - back] : 1;
      if (left != right && left != 1 && right != 1) {
        return null;
      }
      shape[shape.length - back] = left == 1 ? right : left;
    }
    return shape;
  }

  static void requireExpandable(String operation, Tensor x, long[] shape) {
    if (!Arrays.equals(broadcastOrNull(x.shape(), shape), shape)) {
      throw error(operation, x, "does not broadcast to " + Arrays.toString(shape));
    }
  }

  /** A shape for the elements of {@code x}, with its one -1, if any, worked out. */
  static long[] inferred(String operation, Tensor x, long[] requested) {
    long[] shape = requested.clone();
    int open = -1;
    for (int axis = 0; axis < shape.length; axis++) {
      if (shape[axis] == -1 && open < 0) {
        open = axis;
        shape[axis] = 1;
      } else if (shape[axis] < 0) {
        throw error(
            operation,
            x,
            Arrays.toString(requested) + " may have one -1 and no other negative size");
      }
    }
    long known = Layout.of(shape).count();
    if (open < 0 ? known != x.numel() : (known == 0 || x.numel() % known != 0)) {
      throw error(
          operation,
          x,
          x.numel() + " elements do not determine shape " + Arrays.toString(requested));
    }
    if (open >= 0) {
      shape[open] = x.numel() / known;
    }
    return shape;
  }

  /** The shape of a tensor that is to be made. */
  @CanIgnoreReturnValue
  static long[] requested(String operation, long... shape) {
    for (long size : shape) {
      if (size < 0) {
        throw new ShapeException(
            operation + ": " + Arrays.toString(shape) + " has a negative size");
      }
    }
    return shape;
  }

  static long[] with(long[] shape, int axis, long size) {
    long[] changed = shape.clone();
    changed[axis] = size;
    return changed;
  }

  static long[] without(long[] shape, int axis) {
    long[] shorter = new long[shape.length - 1];
    Arrays.setAll(shorter, i -> shape[i < axis ? i : i + 1]);
    return shorter;
  }

  static long[] inserted(long[] shape, int axis, long size) {
    long[] longer = new long[shape.length + 1];
    Arrays.setAll(longer, i -> i == axis ? size : shape[i < axis ? i : i - 1]);
    return longer;
  }
}
