package kindling.backend;

import java.util.Arrays;
import kindling.DType;
import kindling.Layout;
import kindling.internal.OutOfLine;
import org.jspecify.annotations.Nullable;

/** A storage seen through a layout, and the views of it. Callers check axes and bounds. */
public record Strided(Storage storage, Layout layout) implements Operand {
  public DType dtype() {
    return storage.dtype();
  }

  public Backend backend() {
    return storage.backend();
  }

  public int rank() {
    return layout.rank();
  }

  public long count() {
    return layout.count();
  }

  public long size(int axis) {
    return layout.size(axis);
  }

  /** The number of elements in the axes from {@code from} up to {@code to}. */
  public long count(int from, int to) {
    long count = 1;
    for (int axis = from; axis < to; axis++) {
      count *= layout.size(axis);
    }
    return count;
  }

  /** Whether this is its whole storage, in storage order. */
  public boolean isWhole() {
    return layout.offset() == 0 && count() == storage.count() && layout.isContiguous();
  }

  public Strided with(long[] shape, long[] strides, long offset) {
    return new Strided(storage, OutOfLine.get(() -> Layout.strided(shape, strides, offset)));
  }

  public Strided permute(int... order) {
    long[] shape = new long[order.length];
    long[] strides = new long[order.length];
    for (int i = 0; i < order.length; i++) {
      shape[i] = layout.size(order[i]);
      strides[i] = layout.stride(order[i]);
    }
    return with(shape, strides, layout.offset());
  }

  /** Moves one axis to the end, and keeps the order of the others. */
  public Strided moveLast(int axis) {
    int last = rank() - 1;
    if (axis == last) {
      return this;
    }
    int[] order = new int[rank()];
    Arrays.setAll(order, i -> i == last ? axis : i < axis ? i : i + 1);
    return permute(order);
  }

  /** Takes {@code length} positions along an axis, {@code step} apart. */
  public Strided slice(int axis, long start, long length, long step) {
    long[] shape = layout.shape();
    long[] strides = layout.strides();
    long offset = layout.offset() + (length == 0 ? 0 : start * strides[axis]);
    shape[axis] = length;
    strides[axis] *= length > 1 ? step : 1;
    return with(shape, strides, offset);
  }

  /** One position of an axis, without that axis. */
  public Strided select(int axis, long index) {
    long[] shape = new long[rank() - 1];
    long[] strides = new long[shape.length];
    for (int i = 0; i < shape.length; i++) {
      shape[i] = layout.size(i < axis ? i : i + 1);
      strides[i] = layout.stride(i < axis ? i : i + 1);
    }
    return with(shape, strides, layout.offset() + index * layout.stride(axis));
  }

  /** The axis counts windows, {@code step} apart, and a new last axis walks within each. */
  public Strided unfold(int axis, long size, long step) {
    Layout starts = slice(axis, 0, (size(axis) - size) / step + 1, step).layout;
    long[] shape = Arrays.copyOf(starts.shape(), rank() + 1);
    long[] strides = Arrays.copyOf(starts.strides(), rank() + 1);
    shape[rank()] = size;
    strides[rank()] = layout.stride(axis);
    return with(shape, strides, layout.offset());
  }

  /** Replaces two axes by a last one that walks both, from {@code offset} further on the second. */
  public Strided diagonal(long offset, int first, int second) {
    long row = -Math.max(-size(first), Math.min(0, offset));
    long column = Math.max(0, offset);
    long length = Math.max(0, Math.min(size(first) - row, size(second) - column));
    long start = length == 0 ? 0 : row * layout.stride(first) + column * layout.stride(second);
    long[] shape = new long[rank() - 1];
    long[] strides = new long[shape.length];
    int next = 0;
    for (int axis = 0; axis < rank(); axis++) {
      if (axis != first && axis != second) {
        shape[next] = size(axis);
        strides[next++] = layout.stride(axis);
      }
    }
    shape[next] = length;
    strides[next] = layout.stride(first) + layout.stride(second);
    return with(shape, strides, layout.offset() + start);
  }

  /** Repeats axes of size one, and adds leading ones, with a stride of zero. */
  public Strided expand(long[] shape) {
    if (layout.hasShape(shape)) {
      return this;
    }
    long[] strides = new long[shape.length];
    int added = shape.length - rank();
    for (int axis = 0; axis < rank(); axis++) {
      strides[added + axis] = size(axis) == shape[added + axis] ? layout.stride(axis) : 0;
    }
    return with(shape, strides, layout.offset());
  }

  /** The same elements in the same order under another shape, or null where that takes a copy. */
  public @Nullable Strided view(long... shape) {
    Layout dense = Layout.of(shape);
    if (layout.isContiguous()) {
      return layout.offset() == 0
          ? new Strided(storage, dense)
          : with(shape, dense.strides(), layout.offset());
    }
    long[] strides = dense.strides();
    Layout runs = merged(layout);
    int run = runs.rank() - 1;
    long covered = 1;
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      if (covered == runs.size(run) && run > 0) {
        run--;
        covered = 1;
      }
      strides[axis] = covered * runs.stride(run);
      covered *= shape[axis];
      if (runs.size(run) % covered != 0) {
        return null;
      }
    }
    return with(shape, strides, layout.offset());
  }

  /**
   * The same walk over storage with the fewest axes, and at least one. Every kernel starts here.
   */
  public static Layout merged(Layout layout) {
    long[] shape = new long[Math.max(1, layout.rank())];
    long[] strides = new long[shape.length];
    shape[0] = 1;
    strides[0] = 1;
    int rank = 0;
    for (int axis = 0; axis < layout.rank(); axis++) {
      long size = layout.size(axis);
      if (size == 1) {
        continue;
      }
      if (rank > 0 && strides[rank - 1] == size * layout.stride(axis)) {
        shape[rank - 1] *= size;
      } else {
        shape[rank++] = size;
      }
      strides[rank - 1] = layout.stride(axis);
    }
    rank = Math.max(1, rank);
    return Layout.strided(
        Arrays.copyOf(shape, rank), Arrays.copyOf(strides, rank), layout.offset());
  }
}
