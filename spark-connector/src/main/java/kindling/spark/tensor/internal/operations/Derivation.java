package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.DistributedAccess.DISTRIBUTED;
import static kindling.spark.tensor.internal.operations.TensorParts.expressionOf;
import static kindling.spark.tensor.internal.operations.TensorParts.runsOf;

import java.util.List;
import java.util.function.Supplier;
import kindling.DType;
import kindling.Device;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.spark.tensor.internal.lineage.Operation;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;

/** The ways in which a new tensor gets its expression. */
public final class Derivation {
  private Derivation() {}

  static DistributedTensor of(
      Expression expression, List<DistributedTensor> inputs, @Nullable StorageLevel level) {
    Lineage lineage =
        new Lineage(expression, inputs.stream().map(TensorParts::lineageOf).toList(), level);
    return DISTRIBUTED.tensor(expression.lineage.set(lineage), null, null);
  }

  /** A tensor that comes from no other. */
  static DistributedTensor source(
      SparkSession spark,
      Grid grid,
      BlockRuns runs,
      DType dtype,
      Device device,
      @Nullable Tensor local,
      Supplier<JavaRDD<Tensor>> blocks) {
    Expression.Step step = Expression.Step.source(grid, dtype, blocks);
    return of(new Expression(spark, grid, runs, dtype, device, local, step), List.of(), null);
  }

  /** A tensor whose tasks compute their inputs' blocks. It has the first input's partitions. */
  static DistributedTensor fused(
      List<DistributedTensor> inputs, Grid grid, DType dtype, Operation operation) {
    return derived(inputs, grid, runsOf(inputs.get(0)), dtype, operation);
  }

  /** A tensor whose blocks come through a shuffle, or through the driver. */
  public static DistributedTensor shuffled(
      List<DistributedTensor> inputs,
      Grid grid,
      BlockRuns runs,
      DType dtype,
      Operation.Builder builder) {
    return derived(inputs, grid, runs, dtype, builder);
  }

  /** It has no gradient until the caller records one. */
  private static DistributedTensor derived(
      List<DistributedTensor> inputs, Grid grid, BlockRuns runs, DType dtype, Operation operation) {
    DistributedTensor first = inputs.get(0);
    Expression.Step step =
        Expression.Step.of(
            inputs.stream().map(x -> expressionOf(x)).toList(), operation, grid, dtype, false);
    DistributedTensor out =
        of(
            new Expression(first.sparkSession(), grid, runs, dtype, first.device(), null, step),
            inputs,
            null);
    return GradientTape.withoutGradient("an operation", out, inputs);
  }

  /**
   * The same blocks. With {@code reread}, one action computes them once, however often it reads
   * them.
   */
  public static DistributedTensor alias(DistributedTensor x, boolean reread) {
    return alias(x, x.device(), null, reread);
  }

  /** The same blocks, for another device or with a cache. */
  public static DistributedTensor alias(
      DistributedTensor x, Device place, @Nullable StorageLevel level) {
    return alias(x, place, level, false);
  }

  private static DistributedTensor alias(
      DistributedTensor x, Device place, @Nullable StorageLevel level, boolean reread) {
    Expression from = TensorParts.expressionOf(x);
    Expression.Step step =
        Expression.Step.of(
            List.of(from), new Operation.Alias(reread), from.grid, from.dtype, level != null);
    Expression same =
        new Expression(
            from.spark,
            from.grid,
            from.runs,
            from.dtype,
            place,
            level == null ? from.local : null,
            step);
    return GradientTape.recordCopy(of(same, List.of(x), level), x);
  }

  /** The same values with no gradient history, which the next action stores in a snapshot. */
  public static DistributedTensor snapshot(DistributedTensor x) {
    Expression from = TensorParts.expressionOf(x);
    if (from.step.cut()) {
      return x.detach();
    }
    return of(
        new Expression(
            from.spark,
            from.grid,
            from.runs,
            from.dtype,
            from.device,
            null,
            Expression.Step.snapshot(from)),
        List.of(x),
        null);
  }
}
