package kindling.spark.tensor;

import kindling.DType;
import kindling.Layout;
import kindling.ShapeException;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.SparkSession;

/**
 * A tensor cut into a grid of blocks that an RDD holds. It is immutable, and lazy until {@link
 * #collect}; its shape and dtype are known on the driver.
 */
public final class DistributedTensor {
  /** The driver makes an object for each block of a local tensor. */
  private static final long MAX_LOCAL_BLOCKS = 1_000_000;

  /** Half of the 2 GiB at which some of Spark's buffers end. */
  private static final long MAX_BLOCK_BYTES = 1L << 30;

  private final Grid grid;
  private final DType dtype;
  private final JavaPairRDD<BlockIndex, Tensor> blocks;

  DistributedTensor(Grid grid, DType dtype, JavaPairRDD<BlockIndex, Tensor> blocks) {
    this.grid = grid;
    this.dtype = dtype;
    this.blocks = blocks;
  }

  /**
   * Distributes a copy of a tensor's present values, without its gradient history.
   *
   * @param blockShape a positive size for each dimension, cut to the tensor's own where it is
   *     larger; left out, each block is about 8 MiB of whole rows
   */
  public static DistributedTensor of(SparkSession spark, Tensor tensor, long... blockShape) {
    DType dtype = tensor.dtype();
    Grid grid =
        blockShape.length == 0
            ? Grid.ofRows(tensor.shape(), dtype)
            : Grid.of("of", tensor.shape(), blockShape);
    if (grid.blocks() > MAX_LOCAL_BLOCKS) {
      throw new ShapeException(
          "of: "
              + grid
              + " makes "
              + grid.blocks()
              + " blocks, and the limit is "
              + MAX_LOCAL_BLOCKS
              + "; give a larger block shape");
    }
    if (Layout.of(grid.blockShape()).count() > MAX_BLOCK_BYTES / dtype.bytes()) {
      throw new ShapeException(
          "of: " + dtype + " " + grid + " has blocks over 1 GiB; give a smaller block shape");
    }
    return new DistributedTensor(
        grid, dtype, BroadcastBlocks.of(spark.sparkContext(), tensor, grid));
  }

  public long[] shape() {
    return grid.shape();
  }

  /** The shape of every block but the last along an axis, which may be shorter. */
  public long[] blockShape() {
    return grid.blockShape();
  }

  public DType dtype() {
    return dtype;
  }

  /**
   * Each block once, under a partitioner that keeps consecutive blocks together. The block at index
   * {@code i} of an axis starts at {@code i} times the block size. An empty tensor has no blocks.
   */
  public JavaPairRDD<BlockIndex, Tensor> blocks() {
    return blocks;
  }

  /**
   * Computes the blocks and joins them on the driver.
   *
   * @throws ShapeException if the driver cannot take the result, before any work is done; or if a
   *     block is missing, repeated or misshapen
   */
  public Tensor collect() {
    return Assembly.collect(grid, dtype, blocks);
  }

  @Override
  public String toString() {
    return "DistributedTensor(" + dtype + ", " + grid + ")";
  }
}
