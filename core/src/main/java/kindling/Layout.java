package kindling;

import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where a tensor's elements lie in its storage: the one at an index is at the offset plus the sum
 * of each coordinate times its stride. Strides count elements, and may be zero or negative.
 */
public final class Layout {
  private static final int MAX_RANK = 64;

  /**
   * Recent dense layouts, by their shape's hash, since every step asks for the same few. Layouts
   * are immutable, so threads need no lock to share them.
   */
  private static final @Nullable Layout[] DENSE = new Layout[1021];

  private final long[] shape;
  private final long[] strides;
  private final long offset;
  private final long count;
  private final boolean contiguous;

  private Layout(long[] shape, long[] strides, long offset) {
    this.shape = shape;
    this.strides = strides;
    this.offset = offset;
    this.count = checkedCount(shape);
    this.contiguous = hasNoGaps();
  }

  /** The dense row-major layout of a shape. */
  public static Layout of(long... shape) {
    int slot = Math.floorMod(Arrays.hashCode(shape), DENSE.length);
    Layout known = DENSE[slot];
    if (known == null || !known.hasShape(shape)) {
      known = dense(shape.clone());
      DENSE[slot] = known;
    }
    return known;
  }

  private static Layout dense(long[] shape) {
    long[] strides = new long[shape.length];
    long stride = 1;
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      strides[axis] = stride;
      stride *= Math.max(1, shape[axis]);
    }
    return new Layout(shape, strides, 0);
  }

  public static Layout strided(long[] shape, long[] strides, long offset) {
    if (shape.length != strides.length) {
      throw new ShapeException(
          "layout: shape "
              + Arrays.toString(shape)
              + " and strides "
              + Arrays.toString(strides)
              + " differ in length");
    }
    Layout dense = of(shape);
    return offset == 0 && Arrays.equals(strides, dense.strides)
        ? dense
        : new Layout(dense.shape, strides.clone(), offset);
  }

  private static long checkedCount(long[] shape) {
    if (shape.length > MAX_RANK) {
      throw new ShapeException(
          "a tensor has at most " + MAX_RANK + " dimensions, not " + shape.length);
    }
    long span = 1;
    boolean empty = false;
    for (long size : shape) {
      if (size < 0) {
        throw new ShapeException("shape " + Arrays.toString(shape) + " has a negative size");
      }
      long factor = Math.max(1, size);
      if (Math.multiplyHigh(span, factor) != 0 || span * factor < 0) {
        throw new ShapeException("shape " + Arrays.toString(shape) + " has over 2^63 elements");
      }
      span *= factor;
      empty |= size == 0;
    }
    return empty ? 0 : span;
  }

  public int rank() {
    return shape.length;
  }

  public long[] shape() {
    return shape.clone();
  }

  public long[] strides() {
    return strides.clone();
  }

  public long size(int axis) {
    return shape[checked(axis)];
  }

  public long stride(int axis) {
    return strides[checked(axis)];
  }

  private int checked(int axis) {
    if (axis < -shape.length || axis >= shape.length) {
      throw new ShapeException(
          "size: shape " + Arrays.toString(shape) + " has no dimension " + axis);
    }
    return axis < 0 ? axis + shape.length : axis;
  }

  public long offset() {
    return offset;
  }

  /** The number of elements. */
  public long count() {
    return count;
  }

  /** Whether the elements follow one another in row-major order, with no gaps. */
  public boolean isContiguous() {
    return contiguous;
  }

  private boolean hasNoGaps() {
    long expected = 1;
    for (int axis = shape.length - 1; axis >= 0 && count > 0; axis--) {
      if (shape[axis] != 1 && strides[axis] != expected) {
        return false;
      }
      expected *= shape[axis];
    }
    return true;
  }

  public boolean hasShape(long... other) {
    return Arrays.equals(shape, other);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Layout layout
        && layout.offset == offset
        && Arrays.equals(layout.shape, shape)
        && Arrays.equals(layout.strides, strides);
  }

  @Override
  public int hashCode() {
    return Objects.hash(Arrays.hashCode(shape), Arrays.hashCode(strides), offset);
  }

  @Override
  public String toString() {
    return "shape "
        + Arrays.toString(shape)
        + ", strides "
        + Arrays.toString(strides)
        + ", offset "
        + offset;
  }
}
