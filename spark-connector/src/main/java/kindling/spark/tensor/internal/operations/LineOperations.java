package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;

import java.util.List;
import kindling.DType;
import kindling.spark.tensor.BlockFunction;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.tensor.Tensor;

/**
 * The operations in which each element depends on its whole line along an axis. Where that axis is
 * cut, they read their input more than once, and compute it once.
 */
public final class LineOperations {
  private LineOperations() {}

  /** Each block's own running sum, plus the total of the blocks before it. */
  public static DistributedTensor cumsum(DistributedTensor x, int dim) {
    int axis = Reshaping.axis("cumsum", x, dim);
    Tensor sample = Elementwise.sample(x);
    DType dtype = sample.cumsum(dim).dtype();
    if (x.dim() == 0 || gridOf(x).along(axis) <= 1) {
      return BlockTasks.map(KernelKind.COSTLY, x, gridOf(x), dtype, block -> block.cumsum(dim));
    }
    long parts = gridOf(x).along(axis);
    Grid each = gridOf(x).with(axis, parts, 1);
    DType wide = Reducing.wide(sample).dtype();
    DistributedTensor input = Derivation.alias(x, true);
    DistributedTensor totals =
        BlockTasks.map(
            KernelKind.COSTLY, input, each, wide, block -> Reducing.wide(block).sum(axis, true));
    DistributedTensor lines =
        Placement.into(
            totals, each.with(axis, parts, parts).within(Transfers.SMALL_BYTES / Long.BYTES, axis));
    DistributedTensor before =
        BlockTasks.map(
            KernelKind.COSTLY,
            lines,
            gridOf(lines),
            wide,
            line ->
                Tensor.cat(
                        List.of(
                            Tensor.zerosLike(line.narrow(axis, 0, 1)),
                            line.narrow(axis, 0, parts - 1)),
                        axis)
                    .cumsum(axis));
    return BlockTasks.zip(
        KernelKind.COSTLY,
        List.of(input, Placement.into(before, each)),
        gridOf(x),
        dtype,
        () -> (number, blocks) -> Reducing.wide(blocks[0]).cumsum(axis).add(blocks[1]).to(dtype));
  }

  public static DistributedTensor softmax(DistributedTensor x, int dim, boolean log) {
    int axis = Reshaping.axis(log ? "logSoftmax" : "softmax", x, dim);
    BlockFunction local = block -> log ? block.logSoftmax(dim) : block.softmax(dim);
    DType dtype = local.apply(Elementwise.sample(x)).dtype();
    if (x.dim() == 0 || gridOf(x).along(axis) <= 1) {
      return BlockTasks.map(KernelKind.COSTLY, x, gridOf(x), dtype, local);
    }
    DistributedTensor input = Derivation.alias(x, true);
    // Subtract the maximum first: added to a huge maximum, the log of the sum would round away.
    DistributedTensor shifted = input.to(DType.F64).sub(input.detach().amax(axis, true));
    DistributedTensor logs = shifted.sub(shifted.exp().sum(axis, true).log());
    return (log ? logs : logs.exp()).to(dtype);
  }
}
