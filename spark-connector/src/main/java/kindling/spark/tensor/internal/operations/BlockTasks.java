package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.Device;
import kindling.spark.tensor.BlockFunction;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.TaskDevice;
import kindling.spark.tensor.internal.TaskThreads;
import kindling.spark.tensor.internal.fusion.BlockKernel;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.lineage.Fusion;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.spark.tensor.internal.lineage.Operation;
import kindling.tensor.Tensor;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.SparkSession;

/** What every operation is made of: making blocks, and working on those with the same number. */
public final class BlockTasks {
  private BlockTasks() {}

  @FunctionalInterface
  public interface Maker extends Serializable {
    Tensor make(BlockIndex index, Device device);
  }

  /**
   * Limits the calling task to its share of the threads, and gives the device that it computes on.
   */
  static Device enterTask(Device requested) {
    TaskThreads.limit();
    return TaskDevice.of(requested, TaskContext.get());
  }

  static <T> Iterator<T> each(BlockRuns runs, int partition, IntFunction<T> function) {
    return IntStream.range(runs.start(partition), runs.end(partition))
        .mapToObj(function)
        .iterator();
  }

  /** For a maker that reads files, or runs a user's function. */
  public static DistributedTensor generate(
      SparkSession spark, Grid grid, DType dtype, Device device, Maker maker) {
    return generate(KernelKind.UNPOOLED, spark, grid, dtype, device, maker);
  }

  public static DistributedTensor generate(
      KernelKind kind, SparkSession spark, Grid grid, DType dtype, Device device, Maker maker) {
    return generate(
        kind, spark, grid, BlockRuns.of(grid.fitting(dtype), spark), dtype, device, () -> maker);
  }

  public static DistributedTensor constant(
      SparkSession spark, DType dtype, Device device, Grid grid, Tensor value) {
    return generate(
        KernelKind.VIEW,
        spark,
        grid,
        dtype,
        device,
        (index, place) -> value.to(place).to(dtype).expand(grid.shapeOf(index)).copy());
  }

  public static DistributedTensor zerosLike(DistributedTensor x) {
    return constant(x.sparkSession(), x.dtype(), x.device(), gridOf(x), Tensor.scalar(0));
  }

  /** The maker is made when it is needed. */
  public static DistributedTensor generate(
      KernelKind kind,
      SparkSession spark,
      Grid grid,
      BlockRuns runs,
      DType dtype,
      Device device,
      Supplier<Maker> supplier) {
    Operation operation =
        new Operation.Blockwise(
            kind,
            0,
            false,
            none -> {
              Maker maker = supplier.get();
              return (number, blocks) -> maker.make(grid.index(number), enterTask(device));
            });
    Expression.Step step = Expression.Step.of(List.of(), operation, grid, dtype, false);
    return Derivation.of(
        new Expression(spark, grid, runs, dtype, device, null, step), List.of(), null);
  }

  /** Runs a kernel on the first input's device, for inputs that have as many blocks. */
  static <T> JavaRDD<T> apply(List<Lineage> inputs, BlockKernel<T> kernel) {
    return Fusion.map(inputs, inputs.get(0).expression.device, null, kernel);
  }

  /**
   * Block n of the result is made from block n of each input. The kernel is made when needed, by a
   * supplier that refers to no {@link DistributedTensor}. Its gradient is the one that its local
   * operations record.
   */
  public static DistributedTensor zip(
      KernelKind kind,
      List<DistributedTensor> inputs,
      Grid grid,
      DType dtype,
      Supplier<BlockKernel<Tensor>> kernel) {
    boolean recorded = GradientTape.records(dtype, inputs);
    DistributedTensor out =
        Derivation.fused(
            inputs,
            grid,
            dtype,
            new Operation.Blockwise(kind, inputs.size(), recorded, built -> kernel.get()));
    if (!recorded) {
      return out;
    }
    return GradientTape.record(
        Derivation.alias(out, false),
        inputs,
        input -> {
          Grid inputGrid = gridOf(inputs.get(input));
          DType inputType = inputs.get(input).dtype();
          return grad ->
              Derivation.fused(
                  List.of(out, Placement.into(grad, grid)),
                  inputGrid,
                  inputType,
                  new Operation.Gradient(input));
        });
  }

  public static DistributedTensor map(
      KernelKind kind, DistributedTensor x, Grid grid, DType dtype, BlockFunction function) {
    return zip(kind, List.of(x), grid, dtype, () -> (number, blocks) -> function.apply(blocks[0]));
  }

  /** The same elements in the same blocks, under the shapes of another grid. */
  static DistributedTensor regrid(DistributedTensor x, Grid grid) {
    return zip(
        KernelKind.VIEW,
        List.of(x),
        grid,
        x.dtype(),
        () -> (number, blocks) -> blocks[0].reshape(grid.shapeOf(grid.index(number))));
  }
}
