package kindling.tensor;

import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import kindling.backend.Scalar;
import kindling.backend.Strided;

/** The border that padding adds to each axis of a tensor. A negative width crops. */
final class Borders {
  private final Tensor x;
  private final long[] before;
  private final long[] after;
  private final long[] shape;

  Borders(Tensor x, long[] widths) {
    if (widths.length % 2 != 0 || widths.length / 2 > x.dim()) {
      throw Shapes.error(
          "pad",
          x,
          Arrays.toString(widths) + " must be pairs, at most one for each dimension from the last");
    }
    this.x = x;
    before = new long[x.dim()];
    after = new long[x.dim()];
    shape = x.shape();
    for (int pair = 0; pair < widths.length / 2; pair++) {
      int axis = x.dim() - 1 - pair;
      before[axis] = widths[2 * pair];
      after[axis] = widths[2 * pair + 1];
      long kept = shape[axis] + Math.min(0, before[axis]);
      if (kept < 0 || kept + Math.min(0, after[axis]) < 0) {
        throw Shapes.error(
            "pad", x, Arrays.toString(widths) + " crops more than dimension " + axis + " has");
      }
      if ((double) shape[axis] + before[axis] + after[axis] >= 0x1p63) {
        throw Shapes.error("pad", x, Arrays.toString(widths) + " gives over 2^63 elements");
      }
      shape[axis] += before[axis] + after[axis];
    }
  }

  Tensor constant(Scalar value) {
    Tensor out =
        Kernels.factory(x).filled(shape, Ranges.require("pad", x.shape(), value, x.dtype()));
    Tensor kept = Joins.part("pad", x, inner(before, after, -1));
    out.data.backend().copy(kept.data, inner(before, after, 1).apply(out.data));
    UnaryOperator<Strided> inside = inner(before, after, 1);
    return Tape.record("pad", out, kept, grad -> Joins.part("pad", grad, inside));
  }

  /** As in PyTorch, a border is drawn from the whole axis, even if its other end is cropped. */
  Tensor fromEdges(PadMode mode) {
    Tensor padded = x;
    for (int axis = 0; axis < x.dim(); axis++) {
      long left = Math.max(0, before[axis]);
      long right = Math.max(0, after[axis]);
      if (left > 0 || right > 0) {
        padded =
            Joins.cat(
                "pad",
                List.of(
                    border(padded, mode, axis, left, true),
                    padded,
                    border(padded, mode, axis, right, false)),
                axis);
      }
    }
    if (padded.sharesMemory(x) || !padded.layout().hasShape(shape)) {
      return Joins.part("pad", padded, inner(before, after, -1)).copy();
    }
    return padded;
  }

  private Tensor border(Tensor padded, PadMode mode, int axis, long width, boolean leading) {
    long size = x.size(axis);
    if (mode == PadMode.REFLECT) {
      if (width >= size) {
        throw Shapes.error(
            "pad", x, "a reflected width must be less than the size of dimension " + axis);
      }
      long first = leading ? width : size - 2;
      return Joins.part("pad", padded, whole -> whole.slice(axis, first, width, -1));
    }
    if (size == 0) {
      throw Shapes.error("pad", x, "dimension " + axis + " is empty, and has no edge to replicate");
    }
    return padded
        .narrow(axis, leading ? 0 : -1, 1)
        .expand(Shapes.with(padded.shape(), axis, width));
  }

  /** Cuts off the widths that have this sign. Static, so that a gradient does not hold on to x. */
  private static UnaryOperator<Strided> inner(long[] before, long[] after, int sign) {
    return whole -> {
      Strided inner = whole;
      for (int axis = 0; axis < before.length; axis++) {
        long left = Math.max(0, sign * before[axis]);
        long right = Math.max(0, sign * after[axis]);
        inner = inner.slice(axis, left, whole.size(axis) - left - right, 1);
      }
      return inner;
    };
  }
}
