package kindling.spark.tensor;

import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.spark.tensor.internal.operations.DistributedAccess;
import kindling.spark.tensor.internal.operations.GradientNode;
import org.jspecify.annotations.Nullable;

/** Opens distributed tensors to the internal packages. */
final class DistributedAccessor implements DistributedAccess {
  @Override
  public DistributedTensor tensor(
      Lineage lineage, @Nullable Expression mirror, @Nullable GradientNode node) {
    return new DistributedTensor(lineage, mirror, node);
  }

  @Override
  public DistributedIndexedValues indexed(DistributedTensor values, DistributedTensor indices) {
    return new DistributedIndexedValues(values, indices);
  }

  @Override
  public Lineage lineage(DistributedTensor x) {
    return x.lineage;
  }

  @Override
  public @Nullable Expression mirror(DistributedTensor x) {
    return x.mirror;
  }

  @Override
  public @Nullable GradientNode node(DistributedTensor x) {
    return x.node;
  }

  @Override
  public void assign(DistributedTensor x, Lineage lineage) {
    x.lineage = lineage;
    x.mirror = null;
  }
}
