package kindling.spark.tensor;

import java.io.Serializable;
import java.util.Arrays;
import kindling.DType;
import kindling.Layout;
import kindling.ShapeException;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * How a shape is cut into blocks, which are numbered row-major. The last block along an axis may be
 * short. A shape with no elements has no blocks, and one with no dimensions has one.
 */
final class Grid implements Serializable {
  private static final long serialVersionUID = 1;

  /** Large enough to hide Spark's cost per record, and small enough for a task to hold many. */
  private static final long DEFAULT_BLOCK_BYTES = 8L << 20;

  private final long[] shape;
  private final long[] blockShape;
  private final long[] blocksAlong;

  private Grid(long[] shape, long[] blockShape) {
    this.shape = shape.clone();
    this.blockShape = new long[shape.length];
    this.blocksAlong = new long[shape.length];
    for (int axis = 0; axis < shape.length; axis++) {
      // Cut to size, so that two ways to say "the whole axis" give equal grids.
      this.blockShape[axis] = Math.max(1, Math.min(blockShape[axis], shape[axis]));
      this.blocksAlong[axis] = -Math.floorDiv(-shape[axis], this.blockShape[axis]);
    }
  }

  static Grid of(String operation, long[] shape, long[] blockShape) {
    if (blockShape.length != shape.length || Arrays.stream(blockShape).anyMatch(n -> n < 1)) {
      throw new ShapeException(
          operation
              + ": block shape "
              + Arrays.toString(blockShape)
              + " does not suit "
              + Arrays.toString(shape)
              + "; give one positive size for each dimension");
    }
    return new Grid(shape, blockShape);
  }

  /** Blocks of whole rows. They depend on the tensor alone, never on the cluster. */
  static Grid ofRows(long[] shape, DType dtype) {
    long[] blockShape = shape.clone();
    if (shape.length > 0) {
      blockShape[0] = 1;
      blockShape[0] =
          DEFAULT_BLOCK_BYTES / dtype.bytes() / Math.max(1, Layout.of(blockShape).count());
    }
    return new Grid(shape, blockShape);
  }

  long[] shape() {
    return shape.clone();
  }

  long[] blockShape() {
    return blockShape.clone();
  }

  long elements() {
    return Layout.of(shape).count();
  }

  long blocks() {
    return Layout.of(blocksAlong).count();
  }

  BlockIndex index(long number) {
    long[] coordinates = new long[shape.length];
    long rest = number;
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      coordinates[axis] = rest % blocksAlong[axis];
      rest /= blocksAlong[axis];
    }
    return BlockIndex.of(coordinates);
  }

  long number(BlockIndex index) {
    long number = 0;
    for (int axis = 0; axis < shape.length || axis < index.dim(); axis++) {
      if (index.dim() != shape.length || index.get(axis) >= blocksAlong[axis]) {
        throw new ShapeException(
            "block "
                + index
                + " is outside the "
                + Arrays.toString(blocksAlong)
                + " blocks of "
                + this);
      }
      number = number * blocksAlong[axis] + index.get(axis);
    }
    return number;
  }

  /** The view of a whole tensor that a block covers. */
  Tensor region(Tensor whole, BlockIndex index) {
    Tensor region = whole;
    for (int axis = 0; axis < shape.length; axis++) {
      long start = index.get(axis) * blockShape[axis];
      region = region.narrow(axis, start, Math.min(blockShape[axis], shape[axis] - start));
    }
    return region;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Grid grid
        && Arrays.equals(grid.shape, shape)
        && Arrays.equals(grid.blockShape, blockShape);
  }

  @Override
  public int hashCode() {
    return 31 * Arrays.hashCode(shape) + Arrays.hashCode(blockShape);
  }

  @Override
  public String toString() {
    return Arrays.toString(shape) + " in blocks of " + Arrays.toString(blockShape);
  }
}
