package kindling.spark.tensor.internal.operations;

import kindling.internal.Accessors;
import kindling.spark.tensor.DistributedIndexedValues;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.lineage.Lineage;
import org.jspecify.annotations.Nullable;

/** The package-private side of distributed tensors. */
public interface DistributedAccess {
  DistributedAccess DISTRIBUTED =
      Accessors.open(DistributedAccess.class, DistributedTensor.class, "DistributedAccessor");

  DistributedTensor tensor(
      Lineage lineage, @Nullable Expression mirror, @Nullable GradientNode node);

  DistributedIndexedValues indexed(DistributedTensor values, DistributedTensor indices);

  Lineage lineage(DistributedTensor x);

  @Nullable Expression mirror(DistributedTensor x);

  @Nullable GradientNode node(DistributedTensor x);

  /** Tensors that were computed from this one keep its former lineage. */
  void assign(DistributedTensor x, Lineage lineage);
}
