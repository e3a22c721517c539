package kindling.spark.tensor.internal.lineage;

import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import kindling.DType;
import kindling.Device;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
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
public final class Expression {
  /** A tensor up to this size costs little to store. */
  private static final long CHEAP_BYTES = 32L << 20;

  private static final AtomicLong MADE = new AtomicLong();

  /**
   * An operation and its inputs.
   *
   * @param size the size of the lineage on which the next operation builds
   * @param cut whether the result is stored in a {@link Snapshot}
   */
  public record Step(List<Expression> inputs, Operation operation, LineageSize size, boolean cut) {
    public static Step source(Grid grid, DType dtype, Supplier<JavaRDD<Tensor>> blocks) {
      Operation.Builder builder = inputs -> blocks.get();
      return new Step(List.of(), builder, LineageSize.source(blockBytes(grid, dtype)), false);
    }

    /** The blocks of another tensor, stored in a snapshot. */
    public static Step snapshot(Expression x) {
      return new Step(
          List.of(x),
          new Operation.Alias(false),
          LineageSize.source(blockBytes(x.grid, x.dtype)),
          true);
    }

    /**
     * An operation on other tensors, which is cut if its lineage has grown too large.
     *
     * @param cached whether the result is to be stored in any case
     */
    public static Step of(
        List<Expression> inputs, Operation operation, Grid grid, DType dtype, boolean cached) {
      List<LineageSize> before = inputs.stream().map(x -> x.step.size()).toList();
      long blockBytes = blockBytes(grid, dtype);
      if (operation instanceof Operation.Blockwise step && step.recorded()) {
        // A gradient needs its inputs, so only the alias that follows it may be cut, and counts.
        return new Step(inputs, operation, LineageSize.together(before), false);
      }
      LineageSize size;
      if (inputs.isEmpty()) {
        size = LineageSize.source(blockBytes);
      } else if (operation instanceof Operation.Builder) {
        size = LineageSize.shuffled(before, blockBytes);
      } else if (operation instanceof Operation.Gradient) {
        size = LineageSize.fused(before).keeping(inputs.get(0), blockBytes);
      } else {
        size = cached ? LineageSize.fused(before).unshared() : LineageSize.fused(before);
      }
      boolean cut = size.needsCut(cached || grid.elements() <= CHEAP_BYTES / dtype.bytes());
      return new Step(inputs, operation, cut ? LineageSize.source(blockBytes) : size, cut);
    }

    private static long blockBytes(Grid grid, DType dtype) {
      return grid.blockElements() * dtype.bytes();
    }
  }

  /** Greater than that of each earlier expression. */
  final long number = MADE.getAndIncrement();

  public final SparkSession spark;
  public final Grid grid;
  public final BlockRuns runs;
  public final DType dtype;
  public final Device device;

  /** All the values, where the driver has them. */
  public final @Nullable Tensor local;

  /** All the values, for every executor. Only a small tensor is asked for them. */
  public final WeakMemo<Broadcast<Tensor>> shared = new WeakMemo<>();

  /** The lineage that a tensor still uses, which a replay then shares. */
  public final WeakMemo<Lineage> lineage = new WeakMemo<>();

  /** How the tensor is computed. A checkpoint replaces this step. */
  public volatile Step step;

  public Expression(
      SparkSession spark,
      Grid grid,
      BlockRuns runs,
      DType dtype,
      Device device,
      @Nullable Tensor local,
      Step step) {
    this.spark = spark;
    this.grid = grid.fitting(dtype);
    this.runs = runs;
    this.dtype = dtype;
    this.device = device;
    this.local = local;
    this.step = step;
  }

  /** How many have been made, which is the number of the next. */
  public static long count() {
    return MADE.get();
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
