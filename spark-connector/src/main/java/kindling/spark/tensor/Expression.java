package kindling.spark.tensor;

import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import kindling.DType;
import kindling.Device;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * The driver's record of how a tensor is computed, back to its sources or a checkpoint. It keeps no
 * RDD of an operation alive, so it may be any number of operations deep. {@link Lineage} has the
 * RDDs.
 */
final class Expression {
  /**
   * Makes an operation's RDD from its inputs', and may run jobs on them. It must not refer to a
   * {@link DistributedTensor}, which would keep that tensor's cached blocks for good.
   */
  @FunctionalInterface
  interface Builder extends Function<List<Lineage>, JavaRDD<Tensor>> {}

  /**
   * An operation and its inputs.
   *
   * @param extent of the lineage, as the next operation finds it
   * @param cut whether the result is stored in a {@link Snapshot}
   */
  record Step(List<Expression> inputs, Builder builder, Extent extent, boolean cut) {
    static Step source(Grid grid, DType dtype, Supplier<JavaRDD<Tensor>> blocks) {
      return new Step(
          List.of(), inputs -> blocks.get(), Extent.source(blockBytes(grid, dtype)), false);
    }

    /**
     * @param shuffles whether the inputs come through a shuffle or the driver
     * @param cached whether the result is to be stored in any case
     */
    static Step of(
        List<Expression> inputs,
        Builder builder,
        Grid grid,
        DType dtype,
        boolean shuffles,
        boolean cached) {
      List<Extent> before = inputs.stream().map(x -> x.step.extent()).toList();
      long blockBytes = blockBytes(grid, dtype);
      Extent extent = shuffles ? Extent.shuffled(before, blockBytes) : Extent.pipelined(before);
      boolean cut =
          extent.needsCut(cached || grid.elements() <= Transfers.SMALL_BYTES / dtype.bytes());
      return new Step(inputs, builder, cut ? Extent.source(blockBytes) : extent, cut);
    }

    private static long blockBytes(Grid grid, DType dtype) {
      return grid.blockElements() * dtype.bytes();
    }
  }

  final SparkSession spark;
  final Grid grid;
  final Spread spread;
  final DType dtype;
  final Device device;

  /** All the values, where the driver has them. */
  final @Nullable Tensor local;

  /** All the values, for every executor. Only a small tensor is asked for them. */
  final WeakMemo<Broadcast<Tensor>> shared = new WeakMemo<>();

  /** The lineage that a tensor still uses, which a replay then shares. */
  final WeakMemo<Lineage> lineage = new WeakMemo<>();

  /** A checkpoint replaces it. */
  volatile Step step;

  Expression(
      SparkSession spark,
      Grid grid,
      Spread spread,
      DType dtype,
      Device device,
      @Nullable Tensor local,
      Step step) {
    this.spark = spark;
    this.grid = grid.fitting(dtype);
    this.spread = spread;
    this.dtype = dtype;
    this.device = device;
    this.local = local;
    this.step = step;
  }

  double bytes() {
    return (double) grid.elements() * dtype.bytes();
  }

  @Override
  public String toString() {
    return "DistributedTensor("
        + dtype
        + ", "
        + grid
        + (device.isCuda() ? ", " + device : "")
        + ")";
  }
}
