package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;
import static kindling.spark.tensor.internal.operations.TensorParts.runsOf;

import java.util.List;
import java.util.stream.Stream;
import kindling.DType;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.tensor.Tensor;

/**
 * The history of a reduction along cut axes. A sum's gradient is spread over its terms. Each other
 * reduction takes the history of a composition that has its gradient.
 */
public final class ReductionGradients {
  private ReductionGradients() {}

  /** Gives {@code out}, which is {@code x} reduced along some axes, its history. */
  @FunctionalInterface
  public interface History {
    DistributedTensor attach(DistributedTensor out, DistributedTensor x, int[] axes);
  }

  /** For a reduction that gives integers or booleans. */
  public static DistributedTensor none(DistributedTensor out, DistributedTensor x, int[] axes) {
    return out;
  }

  static DistributedTensor sum(DistributedTensor out, DistributedTensor x, int[] axes) {
    return spread(out, x, axes, 1);
  }

  static DistributedTensor mean(DistributedTensor out, DistributedTensor x, int[] axes) {
    return spread(out, x, axes, x.numel() / out.numel());
  }

  private static DistributedTensor spread(
      DistributedTensor out, DistributedTensor x, int[] axes, long divisor) {
    Grid grid = gridOf(x);
    BlockRuns runs = runsOf(x);
    long[] kept = kept(x, axes);
    return GradientTape.record(
        out,
        x,
        grad ->
            BlockTasks.zip(
                KernelKind.VIEW,
                List.of(Elementwise.linedUp(grad.reshape(kept), grid, runs)),
                grid,
                grad.dtype(),
                () ->
                    (number, blocks) ->
                        blocks[0].div(divisor).expand(grid.shapeOf(grid.index(number)))));
  }

  private static long[] kept(DistributedTensor x, int[] axes) {
    return Reducing.reduced(gridOf(x), axes, 1).shape();
  }

  private static DistributedTensor borrowed(DistributedTensor out, DistributedTensor composed) {
    long[] shape = composed.shape();
    return GradientTape.record(out, composed, grad -> grad.reshape(shape));
  }

  /** The product of the blocks' products. */
  public static DistributedTensor prod(DistributedTensor out, DistributedTensor x, int[] axes) {
    Grid each = gridOf(x);
    Grid together = gridOf(x);
    for (int axis : axes) {
      each = each.with(axis, gridOf(x).along(axis), 1);
      together = together.with(axis, gridOf(x).along(axis), gridOf(x).along(axis));
    }
    DistributedTensor parts =
        BlockTasks.map(
            KernelKind.COSTLY, x, each, DType.F64, block -> Reducing.wide(block).prod(axes, true));
    return borrowed(
        out,
        Placement.into(parts, together.within(Transfers.SMALL_BYTES / Double.BYTES, axes))
            .prod(axes, true));
  }

  /** The mean of the elements that tie. */
  public static DistributedTensor extreme(DistributedTensor out, DistributedTensor x, int[] axes) {
    DistributedTensor ties = x.eq(out.detach().reshape(kept(x, axes)));
    return borrowed(out, x.to(DType.F64).mul(ties).sum(axes, true).div(ties.sum(axes, true)));
  }

  public static DistributedTensor logsumexp(
      DistributedTensor out, DistributedTensor x, int[] axes) {
    DistributedTensor value = out.detach().reshape(kept(x, axes));
    DistributedTensor shift = x.detach().amax(axes, true).where(value.isFinite(), 0L);
    return borrowed(out, x.to(DType.F64).sub(shift).exp().sum(axes, true).log());
  }

  /** Where a root is zero, so is its gradient. */
  static History variance(double correction, boolean root) {
    return (out, x, axes) -> {
      DistributedTensor wide = x.to(DType.F64);
      long count = x.numel() / out.numel();
      DistributedTensor variance =
          wide.sub(wide.detach().mean(axes, true))
              .square()
              .sum(axes, true)
              .div(Math.max(0, count - correction));
      return borrowed(out, root ? variance.where(variance.ne(0), 1L).sqrt() : variance);
    };
  }

  /** For values that were picked along an axis: each gradient goes to the position it came from. */
  static DistributedTensor picked(
      DistributedTensor values, DistributedTensor indices, DistributedTensor x, int axis) {
    Grid grid = gridOf(x);
    long k = values.size(axis);
    // All that was picked from a line goes to each block of that line.
    Grid each = grid.with(axis, k, k).inserted(axis, grid.along(axis));
    return GradientTape.record(
        values,
        x,
        grad ->
            BlockTasks.zip(
                KernelKind.COSTLY,
                Stream.of(grad, indices)
                    .map(part -> Placement.into(part.unsqueeze(axis), each))
                    .toList(),
                grid,
                grad.dtype(),
                () ->
                    (number, blocks) -> {
                      BlockIndex index = grid.index(number);
                      long[] shape = grid.shapeOf(index);
                      Tensor at = blocks[1].squeeze(axis).sub(grid.origin(index)[axis]);
                      Tensor inside = at.ge(0).logicalAnd(at.lt(shape[axis]));
                      return Tensor.on(at.device(), blocks[0].dtype())
                          .zeros(shape)
                          .scatterAdd(
                              axis,
                              at.where(inside, 0L),
                              blocks[0].squeeze(axis).where(inside, 0L));
                    }));
  }
}
