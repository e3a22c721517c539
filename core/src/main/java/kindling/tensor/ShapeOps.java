package kindling.tensor;

import static kindling.tensor.Tape.record;

import java.util.Arrays;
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
    Tensor x = self();
    long[] before = x.shape();
    long[] after = Shapes.inferred("reshape", x, shape);
    Strided view = x.data.view(after);
    if (view == null) {
      view = new Strided(Kernels.copy(x.data, x.dtype()).storage(), Layout.of(after));
    }
    return record("reshape", new Tensor(view), x, grad -> grad.reshape(before));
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
      return reshape(1);
    }
    long[] shape = new long[x.dim() - (last - first)];
    Arrays.setAll(
        shape,
        i -> i == first ? x.data.count(first, last + 1) : x.size(i < first ? i : i + last - first));
    return reshape(shape);
  }

  /** Inserts a dimension of size one. */
  default Tensor unsqueeze(int dim) {
    Tensor x = self();
    return reshape(Shapes.inserted(x.shape(), Shapes.axis("unsqueeze", x, dim, x.dim() + 1), 1));
  }

  /** Removes a dimension if its size is one. */
  default Tensor squeeze(int dim) {
    Tensor x = self();
    int axis = Shapes.axisOrScalar("squeeze", x, dim);
    return reshape(x.dim() > 0 && x.size(axis) == 1 ? Shapes.without(x.shape(), axis) : x.shape());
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
    Tensor x = self();
    int axis = Shapes.axis("select", x, dim);
    if (index < -x.size(axis) || index >= x.size(axis)) {
      throw Shapes.error("select", x, "index " + index + " is out of range for dimension " + dim);
    }
    return narrow(axis, index, 1).squeeze(axis);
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
