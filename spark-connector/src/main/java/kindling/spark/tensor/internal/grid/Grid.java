package kindling.spark.tensor.internal.grid;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.Serializable;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.DTypeException;
import kindling.Layout;
import kindling.ShapeException;
import kindling.spark.tensor.BlockIndex;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * How a shape is cut into blocks, which are numbered row-major. The last block along an axis may be
 * short. A shape with no elements has no blocks, and one with no dimensions has one.
 */
public final class Grid implements Serializable {
  private static final long serialVersionUID = 1;

  /**
   * Large enough to hide Spark's cost per record, and small enough for a task to hold many. It is a
   * little under 8 MiB, since the JVM's G1 collector gives a large array whole regions of a power
   * of two: with its header, one of exactly 8 MiB would take up to 16.
   */
  private static final long DEFAULT_BLOCK_BYTES = 15L << 19;

  /** Half of the 2 GiB at which some of Spark's buffers end. */
  private static final long MAX_BLOCK_BYTES = 1L << 30;

  private static final long MAX_BLOCKS = 1 << 30;

  private final long[] shape;
  private final long[] blockShape;
  private final long[] blocksAlong;

  public Grid(long[] shape, long[] blockShape) {
    this.shape = shape.clone();
    this.blockShape = new long[shape.length];
    this.blocksAlong = new long[shape.length];
    for (int axis = 0; axis < shape.length; axis++) {
      // Clamped to the axis, so that two ways to say "the whole axis" give equal grids.
      this.blockShape[axis] = Math.max(1, Math.min(blockShape[axis], shape[axis]));
      this.blocksAlong[axis] = -Math.floorDiv(-shape[axis], this.blockShape[axis]);
    }
  }

  public static Grid of(String operation, long[] shape, long[] blockShape) {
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

  /** With no block shape, the default one. */
  public static Grid requested(String operation, long[] shape, long[] blockShape, DType dtype) {
    return blockShape.length == 0 ? ofRows(shape, dtype) : of(operation, shape, blockShape);
  }

  /**
   * Blocks of whole rows, or of parts of a row that is too large. They do not depend on the
   * cluster.
   */
  public static Grid ofRows(long[] shape, DType dtype) {
    long[] blockShape = Layout.of(shape).shape();
    long room = DEFAULT_BLOCK_BYTES / dtype.bytes();
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      blockShape[axis] = Math.max(1, Math.min(shape[axis], room));
      room = blockShape[axis] < shape[axis] ? 1 : room / blockShape[axis];
    }
    return new Grid(shape, blockShape);
  }

  /** This grid, if Spark can handle its blocks. */
  @CanIgnoreReturnValue
  public Grid fitting(DType dtype) {
    if (blockElements() > MAX_BLOCK_BYTES / dtype.bytes()) {
      throw new ShapeException(
          dtype + " " + this + " has blocks over 1 GiB; give a smaller block shape");
    }
    if (blocks() > MAX_BLOCKS) {
      throw new ShapeException(
          this
              + " makes "
              + blocks()
              + " blocks, and the limit is "
              + MAX_BLOCKS
              + "; give a larger block shape");
    }
    return this;
  }

  public Grid with(int axis, long size, long blockSize) {
    long[] sizes = shape();
    long[] block = blockShape();
    sizes[axis] = size;
    block[axis] = blockSize;
    return new Grid(sizes, block);
  }

  /** With another size along an axis. If that was not cut, its blocks grow to the default size. */
  public Grid lengthened(int axis, long size, DType dtype) {
    long fitting = DEFAULT_BLOCK_BYTES / dtype.bytes() / (blockElements() / blockShape[axis]);
    return with(
        axis, size, blocksAlong[axis] > 1 ? blockShape[axis] : Math.max(blockShape[axis], fitting));
  }

  /** With a new axis in blocks of one. */
  public Grid inserted(int axis, long size) {
    return new Grid(inserted(shape, axis, size), inserted(blockShape, axis, 1));
  }

  private static long[] inserted(long[] sizes, int axis, long size) {
    return IntStream.rangeClosed(0, sizes.length)
        .mapToLong(at -> at == axis ? size : sizes[at < axis ? at : at - 1])
        .toArray();
  }

  /** The numbers of the blocks whose index along an axis passes a test. */
  public BitSet blocksAt(int axis, IntPredicate test) {
    int inner = (int) Layout.of(Arrays.copyOfRange(blocksAlong, axis + 1, dim())).count();
    int count = (int) blocks();
    BitSet numbers = new BitSet();
    for (int first = 0; first < count; first += inner) {
      numbers.set(first, first + inner, test.test((int) (first / inner % blocksAlong[axis])));
    }
    return numbers;
  }

  public Grid without(int[] axes) {
    int[] kept =
        IntStream.range(0, dim())
            .filter(axis -> Arrays.stream(axes).noneMatch(gone -> gone == axis))
            .toArray();
    return new Grid(
        Arrays.stream(kept).mapToLong(this::size).toArray(),
        Arrays.stream(kept).mapToLong(this::blockSize).toArray());
  }

  public Grid wholeRows(long rows) {
    return new Grid(shape, shape).with(0, shape[0], rows);
  }

  /** Halves the longest side of a block, apart from those of {@code fixed} axes, until it fits. */
  public Grid within(long elements, int... fixed) {
    int longest =
        IntStream.range(0, dim())
            .filter(
                axis ->
                    blockShape[axis] > 1 && Arrays.stream(fixed).noneMatch(other -> other == axis))
            .boxed()
            .max(Comparator.comparingLong(this::blockSize))
            .orElse(-1);
    return longest < 0 || blockElements() <= elements
        ? this
        : with(longest, shape[longest], (blockShape[longest] + 1) / 2).within(elements, fixed);
  }

  /** Whether each block is a run of consecutive elements. */
  public boolean isConsecutive() {
    int axis = 0;
    while (axis < dim() && blockShape[axis] == 1) {
      axis++;
    }
    return IntStream.range(axis + 1, dim()).allMatch(inner -> blocksAlong[inner] <= 1);
  }

  /** The grid of another shape whose blocks hold the same elements as these, or null for none. */
  public @Nullable Grid reshaped(long[] other) {
    long[] block = other.clone();
    if (elements() == 0) {
      return new Grid(other, block);
    }
    // From the back, axes are matched in groups with equal products. A group keeps its blocks if
    // they are equal runs.
    int from = dim();
    int to = other.length;
    while (from > 0 && to > 0) {
      if (shape[from - 1] == 1 || other[to - 1] == 1) {
        from -= shape[from - 1] == 1 ? 1 : 0;
        to -= other[to - 1] == 1 ? 1 : 0;
        continue;
      }
      int fromEnd = from;
      int toEnd = to;
      for (long here = shape[--from], there = other[--to]; here != there; ) {
        if (here < there) {
          here *= shape[--from];
        } else {
          there *= other[--to];
        }
      }
      Grid group =
          new Grid(
              Arrays.copyOfRange(shape, from, fromEnd),
              Arrays.copyOfRange(blockShape, from, fromEnd));
      long run = group.blockElements();
      for (int axis = toEnd - 1; axis >= to; axis--) {
        block[axis] = Math.max(1, Math.min(other[axis], run));
        run /= block[axis];
      }
      Grid matched =
          new Grid(Arrays.copyOfRange(other, to, toEnd), Arrays.copyOfRange(block, to, toEnd));
      if (!group.hasEqualRuns()
          || !matched.hasEqualRuns()
          || matched.blockElements() != group.blockElements()) {
        return null;
      }
    }
    return new Grid(other, block);
  }

  /** Whether blocks are consecutive runs of one length, apart from the very last. */
  private boolean hasEqualRuns() {
    return isConsecutive()
        && IntStream.range(1, dim()).allMatch(axis -> shape[axis] % blockShape[axis] == 0);
  }

  public int dim() {
    return shape.length;
  }

  public long size(int axis) {
    return shape[Math.floorMod(axis, dim())];
  }

  public long blockSize(int axis) {
    return blockShape[Math.floorMod(axis, dim())];
  }

  /** The number of blocks along an axis. */
  public long along(int axis) {
    return blocksAlong[Math.floorMod(axis, dim())];
  }

  public long blockElements() {
    return Layout.of(blockShape).count();
  }

  public long[] origin(BlockIndex index) {
    return IntStream.range(0, dim())
        .mapToLong(axis -> index.get(axis) * blockShape[axis])
        .toArray();
  }

  public long[] shapeOf(BlockIndex index) {
    return IntStream.range(0, dim())
        .mapToLong(
            axis -> Math.min(blockShape[axis], shape[axis] - index.get(axis) * blockShape[axis]))
        .toArray();
  }

  /** The row-major position of a block's first element in the whole tensor. */
  public long firstElement(BlockIndex index) {
    long position = 0;
    for (int axis = 0; axis < dim(); axis++) {
      position = position * shape[axis] + index.get(axis) * blockShape[axis];
    }
    return position;
  }

  /** The block that holds the element at a row-major position. */
  public BlockIndex holding(long position) {
    long[] coordinates = new long[dim()];
    long rest = position;
    for (int axis = dim() - 1; axis >= 0; axis--) {
      coordinates[axis] = rest % shape[axis] / blockShape[axis];
      rest /= shape[axis];
    }
    return BlockIndex.of(coordinates);
  }

  public String about(BlockIndex index) {
    return "block " + index + " of " + this;
  }

  /** Checks that a block from the user or a file suits its place in the grid, and returns it. */
  public Tensor checked(String operation, BlockIndex index, Tensor block, DType dtype) {
    long[] expected = shapeOf(index(number(index)));
    if (!block.layout().hasShape(expected)) {
      throw new ShapeException(
          operation
              + ": "
              + about(index)
              + " has shape "
              + Arrays.toString(block.shape())
              + ", not "
              + Arrays.toString(expected));
    }
    if (block.dtype() != dtype) {
      throw new DTypeException(
          operation + ": " + about(index) + " is " + block.dtype() + ", not " + dtype);
    }
    return block;
  }

  /** The view of a tensor that broadcasts to this shape, for one block. */
  public Tensor broadcastRegion(Tensor whole, BlockIndex index) {
    long[] origin = origin(index);
    long[] sizes = shapeOf(index);
    Tensor region = whole;
    for (int axis = 0, at = dim() - whole.dim(); at < dim(); axis++, at++) {
      region = whole.size(axis) == 1 ? region : region.narrow(axis, origin[at], sizes[at]);
    }
    return region;
  }

  public long[] shape() {
    return shape.clone();
  }

  public long[] blockShape() {
    return blockShape.clone();
  }

  public long elements() {
    return Layout.of(shape).count();
  }

  public long blocks() {
    return Layout.of(blocksAlong).count();
  }

  public BlockIndex index(long number) {
    long[] coordinates = new long[shape.length];
    long rest = number;
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      coordinates[axis] = rest % blocksAlong[axis];
      rest /= blocksAlong[axis];
    }
    return BlockIndex.of(coordinates);
  }

  public long number(BlockIndex index) {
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
  public Tensor region(Tensor whole, BlockIndex index) {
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
