package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;

import java.util.List;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.selection.RadixSelection;
import kindling.spark.tensor.internal.selection.TensorLanes;
import kindling.tensor.Tensor;
import kindling.tensor.internal.QuantileRanks;
import org.apache.spark.sql.SparkSession;

/**
 * Chooses how quantiles are found. Where a block holds whole lanes, they are the local operation on
 * it. Long lanes go to {@link RadixSelection}, and many short ones are shuffled into whole lanes.
 */
public final class Quantiles {
  /** About the most that one pass brings to the driver. */
  private static final long PASS_BYTES = 16L << 20;

  private Quantiles() {}

  public static DistributedTensor ofAll(DistributedTensor x, double[] q) {
    QuantileRanks ranks = QuantileRanks.of(x.dtype(), x.shape(), q, x.numel());
    return bySelection(
        x, new TensorLanes(gridOf(x), TensorLanes.ALL), ranks, new long[] {q.length});
  }

  public static DistributedTensor along(DistributedTensor x, double[] q, int dim, boolean keepDim) {
    int axis = Reshaping.axis("quantile", x, dim);
    if (x.dim() == 0) {
      return ofAll(x, q);
    }
    QuantileRanks ranks = QuantileRanks.of(x.dtype(), x.shape(), q, x.size(axis));
    TensorLanes lanes = new TensorLanes(gridOf(x), axis);
    boolean many = lanes.count() > RadixSelection.batchSize(2 * q.length, budget(x.sparkSession()));
    boolean fitsBlock = lanes.length() <= Transfers.SMALL_BYTES / x.dtype().bytes();
    if (q.length == 0 || (gridOf(x).along(axis) > 1 && !(many && fitsBlock))) {
      return bySelection(x, lanes, ranks, resultGrid(gridOf(x), q.length, axis, keepDim).shape());
    }
    DistributedTensor whole = gridOf(x).along(axis) == 1 ? x : inWholeLanes(x, axis);
    return BlockTasks.map(
        KernelKind.COSTLY,
        whole,
        resultGrid(gridOf(whole), q.length, axis, keepDim).fitting(x.dtype()),
        x.dtype(),
        block -> block.quantile(q, axis, keepDim));
  }

  private static DistributedTensor inWholeLanes(DistributedTensor x, int axis) {
    long elements = Grid.ofRows(x.shape(), x.dtype()).blockElements();
    return Placement.into(x, new Grid(x.shape(), x.shape()).within(elements, axis));
  }

  /** A first axis for the quantiles, and then the blocks of the other axes. */
  private static Grid resultGrid(Grid grid, int quantiles, int axis, boolean keepDim) {
    Grid rest = keepDim ? grid.with(axis, 1, 1) : grid.without(new int[] {axis});
    return new Grid(prepended(quantiles, rest.shape()), prepended(quantiles, rest.blockShape()));
  }

  private static long[] prepended(long first, long[] rest) {
    return LongStream.concat(LongStream.of(first), LongStream.of(rest)).toArray();
  }

  private static DistributedTensor bySelection(
      DistributedTensor x, TensorLanes lanes, QuantileRanks ranks, long[] shape) {
    SparkSession spark = x.sparkSession();
    DType dtype = x.dtype();
    Grid grid = Grid.ofRows(shape, dtype);
    BlockRuns runs = BlockRuns.of(grid, spark);
    return Derivation.shuffled(
        List.of(x),
        grid,
        runs,
        dtype,
        built -> {
          Tensor neighbors =
              RadixSelection.select(
                  KeyedBlocks.of(built.get(0)), lanes, dtype, ranks.neighbors(), budget(spark));
          return Transfers.scatter(
              spark, ranks.interpolate(neighbors).reshape(shape).keep(), grid, runs);
        });
  }

  private static long budget(SparkSession spark) {
    return Math.min(PASS_BYTES, Transfers.resultLimit(spark) / 4) / Long.BYTES;
  }
}
