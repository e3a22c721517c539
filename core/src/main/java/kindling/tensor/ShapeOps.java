package kindling.tensor;

import static kindling.tensor.Tape.record;

import java.util.Arrays;
import java.util.List;
import kindling.Layout;
import kindling.backend.Strided;

/** Changes of shape. Each is a view of the same memory unless it says that it may copy. */
public sealed interface ShapeOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  /**
   * The same elements under another shape, in which one size may be -1. Copies where no view can.
   */
  default Tensor reshape(long... shape) {
    return reshaped("reshape", Shapes.inferred("reshape", self(), shape));
  }

  /** Like {@link #reshape}, but throws where that would copy. */
  default Tensor view(long... shape) {
    Tensor x = self();
    long[] after = Shapes.inferred("view", x, shape);
    if (x.data.view(after) == null) {
      throw Shapes.error(
          "view",
          x,
          "strides "
              + Arrays.toString(x.layout().strides())
              + " allow no view of shape "
              + Arrays.toString(after)
              + "; use reshape, which copies");
    }
    return reshaped("view", after);
  }

  private Tensor reshaped(String operation, long[] after) {
    Tensor x = self();
    long[] before = x.shape();
    Strided view = x.data.view(after);
    if (view == null) {
      view = new Strided(Kernels.copy(x.data, x.dtype()).storage(), Layout.of(after));
    }
    return record(operation, new Tensor(view), x, grad -> grad.reshape(before));
  }

  /** Merges all dimensions; may copy. */
  default Tensor flatten() {
    return flatten(0, -1);
  }

  default Tensor flatten(int startDim) {
    return flatten(startDim, -1);
  }

  /** Merges the dimensions from one to another, both included; may copy. */
  default Tensor flatten(int startDim, int endDim) {
    Tensor x = self();
    int first = Shapes.axisOrScalar("flatten", x, startDim);
    int last = Shapes.axisOrScalar("flatten", x, endDim);
    if (first > last) {
      throw Shapes.error("flatten", x, "dimension " + startDim + " comes after " + endDim);
    }
    if (x.dim() == 0) {
      return reshaped("flatten", new long[] {1});
    }
    long[] shape = new long[x.dim() - (last - first)];
    Arrays.setAll(
        shape,
        i -> i == first ? x.data.count(first, last + 1) : x.size(i < first ? i : i + last - first));
    return reshaped("flatten", shape);
  }

  /** Inserts a dimension of size one. */
  default Tensor unsqueeze(int dim) {
    Tensor x = self();
    int axis = Shapes.axis("unsqueeze", x, dim, x.dim() + 1);
    return reshaped("unsqueeze", Shapes.inserted(x.shape(), axis, 1));
  }

  /** Removes every dimension of size one. */
  default Tensor squeeze() {
    return reshaped("squeeze", Arrays.stream(self().shape()).filter(size -> size != 1).toArray());
  }

  /** Removes a dimension if its size is one. */
  default Tensor squeeze(int dim) {
    Tensor x = self();
    int axis = Shapes.axisOrScalar("squeeze", x, dim);
    return reshaped(
        "squeeze", x.dim() > 0 && x.size(axis) == 1 ? Shapes.without(x.shape(), axis) : x.shape());
  }

  /** The transpose of a matrix; fewer dimensions stay as they are. */
  default Tensor t() {
    if (self().dim() > 2) {
      throw Shapes.error("t", self(), "takes at most two dimensions; use transpose(dim0, dim1)");
    }
    return transpose(0, -1);
  }

  default Tensor transpose(int dim0, int dim1) {
    int first = Shapes.axisOrScalar("transpose", self(), dim0);
    int second = Shapes.axisOrScalar("transpose", self(), dim1);
    int[] order = new int[self().dim()];
    Arrays.setAll(order, i -> i == first ? second : i == second ? first : i);
    return permute(order);
  }

  /** Dimension i of the result is dimension {@code dims[i]} of this tensor. */
  default Tensor permute(int... dims) {
    Tensor x = self();
    if (dims.length != x.dim()) {
      throw Shapes.error("permute", x, Arrays.toString(dims) + " must name every dimension once");
    }
    Shapes.axes("permute", x, dims);
    int[] inverse = new int[dims.length];
    for (int i = 0; i < dims.length; i++) {
      inverse[Math.floorMod(dims[i], dims.length)] = i;
    }
    return record("permute", new Tensor(x.data.permute(dims)), x, grad -> grad.permute(inverse));
  }

  /** Repeats dimensions of size one, and adds leading ones, without a copy. -1 keeps a size. */
  default Tensor expand(long... sizes) {
    Tensor x = self();
    long[] shape = sizes.clone();
    for (int back = 1; back <= shape.length; back++) {
      if (shape[shape.length - back] == -1 && back <= x.dim()) {
        shape[shape.length - back] = x.size(-back);
      } else if (shape[shape.length - back] < 0) {
        throw Shapes.error("expand", x, Arrays.toString(sizes) + " has a negative size");
      }
    }
    Shapes.requireExpandable("expand", x, shape);
    return record("expand", new Tensor(x.data.expand(shape)), x, grad -> grad);
  }

  /** {@code length} positions of a dimension from {@code start}, which may count from the end. */
  default Tensor narrow(int dim, long start, long length) {
    Tensor x = self();
    int axis = Shapes.axis("narrow", x, dim);
    long size = x.size(axis);
    long first = start < 0 ? start + size : start;
    if (first < 0 || length < 0 || length > size - first) {
      throw Shapes.error(
          "narrow", x, length + " positions from " + start + " do not fit in dimension " + dim);
    }
    return Joins.part("narrow", x, part -> part.slice(axis, first, length, 1));
  }

  /** One position of a dimension, without that dimension. The index may count from the end. */
  default Tensor select(int dim, long index) {
    return sliced("select", dim, Slice.at(index));
  }

  /** Python's {@code start:stop} on one dimension. */
  default Tensor slice(int dim, long start, long stop) {
    return slice(dim, start, stop, 1);
  }

  /**
   * Python's {@code start:stop:step} on one dimension. A negative bound counts from the end, and
   * one past either end is moved to it, so {@code Long.MAX_VALUE} and {@code Long.MIN_VALUE} serve
   * as open bounds. A negative step walks backward.
   */
  default Tensor slice(int dim, long start, long stop, long step) {
    return sliced("slice", dim, Slice.of(start, stop).step(step));
  }

  private Tensor sliced(String operation, int dim, Slice slice) {
    int axis = Shapes.axis(operation, self(), dim);
    slice.check(operation, self(), axis);
    return Joins.part(operation, self(), whole -> slice.apply(whole, axis));
  }

  /** One slice for each of the leading dimensions; the others stay whole. */
  default Tensor slice(Slice... slices) {
    Tensor x = self();
    List<Slice> each = List.of(slices);
    if (each.size() > x.dim()) {
      throw Shapes.error("slice", x, each + " has more slices than there are dimensions");
    }
    for (int axis = 0; axis < each.size(); axis++) {
      each.get(axis).check("slice", x, axis);
    }
    return Joins.part(
        "slice",
        x,
        whole -> {
          Strided part = whole;
          // From the back, because a single position removes its axis.
          for (int axis = each.size() - 1; axis >= 0; axis--) {
            part = each.get(axis).apply(part, axis);
          }
          return part;
        });
  }

  /** Reverses the order along each of the dimensions. Unlike PyTorch's, this is a view. */
  default Tensor flip(int... dims) {
    Tensor x = self();
    int[] named = dims.clone();
    boolean[] flipped = Shapes.axes("flip", x, named);
    Strided view = x.data;
    for (int axis = 0; axis < flipped.length; axis++) {
      if (flipped[axis]) {
        view = view.slice(axis, x.size(axis) - 1, x.size(axis), -1);
      }
    }
    return record("flip", new Tensor(view), x, grad -> grad.flip(named));
  }

  /**
   * Every window of {@code size} positions, {@code step} apart. The dimension then counts windows,
   * and a new last one runs within each. Windows that overlap share memory.
   */
  default Tensor unfold(int dim, long size, long step) {
    Tensor x = self();
    int axis = Shapes.axisOrScalar("unfold", x, dim);
    if (size < 0 || size > (x.dim() == 0 ? 1 : x.size(axis))) {
      throw Shapes.error("unfold", x, "a window of " + size + " does not fit in dimension " + dim);
    }
    if (step <= 0) {
      throw Shapes.error("unfold", x, "the step must be positive, not " + step);
    }
    return x.dim() == 0 ? reshape(1).narrow(0, 0, size) : new Unfolding(axis, size, step).unfold(x);
  }

  /** The main diagonal of the first two dimensions. */
  default Tensor diagonal() {
    return diagonal(0);
  }

  /** A diagonal of the first two dimensions; a positive offset is above the main one. */
  default Tensor diagonal(long offset) {
    return diagonal(offset, 0, 1);
  }

  /**
   * The elements whose position on {@code dim2} is that on {@code dim1} plus the offset. A new last
   * dimension replaces the two.
   */
  default Tensor diagonal(long offset, int dim1, int dim2) {
    Tensor x = self();
    int first = Shapes.axis("diagonal", x, dim1);
    int second = Shapes.axis("diagonal", x, dim2);
    if (first == second) {
      throw Shapes.error("diagonal", x, dim1 + " and " + dim2 + " are the same dimension");
    }
    return Joins.part("diagonal", x, whole -> whole.diagonal(offset, first, second));
  }

  /** This very tensor if it is dense and row-major, and otherwise a copy that is. */
  default Tensor contiguous() {
    return self().isContiguous() ? self() : copy();
  }

  /** A dense copy, through which gradients pass: PyTorch's {@code clone}. */
  default Tensor copy() {
    Tensor x = self();
    return record("copy", new Tensor(Kernels.copy(x.data, x.dtype())), x, grad -> grad);
  }
}
