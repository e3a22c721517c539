package kindling.backend.cpu;

import kindling.Layout;
import kindling.backend.Strided;

/** Finds a layout's elements in storage, in row-major order, as runs with one stride. */
final class Walk {
  private static final long[] NONE = {};

  private final long base;

  /** The merged axes before the last one. */
  private final long[] sizes;

  private final long[] strides;
  private final long[] coordinates;

  final long runLength;
  final long stride;

  /** Where the current element is stored. */
  long offset;

  /** How many elements the current run still has. */
  long left;

  Walk(Layout layout) {
    base = layout.offset();
    if (layout.isContiguous()) {
      sizes = NONE;
      strides = NONE;
      coordinates = NONE;
      runLength = layout.count();
      stride = 1;
    } else {
      Layout merged = Strided.merged(layout);
      sizes = merged.shape();
      strides = merged.strides();
      coordinates = new long[merged.rank() - 1];
      runLength = merged.size(-1);
      stride = merged.stride(-1);
    }
  }

  void seek(long position) {
    if (coordinates.length == 0) {
      offset = base + position * stride;
      left = runLength - position;
      return;
    }
    long rest = position / runLength;
    left = (rest + 1) * runLength - position;
    offset = base + (runLength - left) * stride;
    for (int axis = coordinates.length - 1; axis >= 0; axis--) {
      coordinates[axis] = rest % sizes[axis];
      rest /= sizes[axis];
      offset += coordinates[axis] * strides[axis];
    }
  }

  /** Moves on by {@code n} elements, at most to the start of the next run. */
  void advance(long n) {
    offset += n * stride;
    left -= n;
    if (left > 0) {
      return;
    }
    offset -= runLength * stride;
    left = runLength;
    for (int axis = coordinates.length - 1; axis >= 0; axis--) {
      offset += strides[axis];
      if (++coordinates[axis] < sizes[axis]) {
        return;
      }
      offset -= sizes[axis] * strides[axis];
      coordinates[axis] = 0;
    }
  }
}
