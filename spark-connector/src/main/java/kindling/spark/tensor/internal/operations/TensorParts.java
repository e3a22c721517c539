package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.DistributedAccess.DISTRIBUTED;

import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** What operations read of a distributed tensor, and users do not. */
public final class TensorParts {
  private TensorParts() {}

  public static Lineage lineageOf(DistributedTensor x) {
    return DISTRIBUTED.lineage(x);
  }

  public static Expression expressionOf(DistributedTensor x) {
    return lineageOf(x).expression;
  }

  public static Grid gridOf(DistributedTensor x) {
    return expressionOf(x).grid;
  }

  static BlockRuns runsOf(DistributedTensor x) {
    return expressionOf(x).runs;
  }

  /** All the values, where the driver has them. */
  static @Nullable Tensor localOf(DistributedTensor x) {
    return expressionOf(x).local;
  }
}
