package kindling.spark.tensor.internal.gradients;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;
import static kindling.spark.tensor.internal.operations.TensorParts.lineageOf;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import kindling.DType;
import kindling.Layout;
import kindling.ShapeException;
import kindling.optim.Optimizer;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.operations.BlockTasks;
import kindling.spark.tensor.internal.operations.Derivation;
import kindling.spark.tensor.internal.operations.Elementwise;
import kindling.spark.tensor.internal.operations.Placement;
import kindling.spark.tensor.internal.operations.Products;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * An optimizer's state for one distributed parameter.
 *
 * @param rows a {@linkplain BlockUpdate row} for each block, or null before the first step
 * @param sample the same steps on one element, which show what state the optimizer has
 */
public record BlockState(@Nullable DistributedTensor rows, BlockUpdate.@Nullable Stepped sample) {
  public static final BlockState NONE = new BlockState(null, null);

  /** The state after one more step. Nothing is computed yet. */
  public BlockState next(
      Optimizer optimizer,
      String name,
      Set<String> others,
      BlockUpdate.Pace pace,
      DistributedTensor weight,
      DistributedTensor gradient) {
    BlockUpdate update =
        new BlockUpdate(
            optimizer,
            name,
            others,
            pace,
            sample == null ? Map.of() : sample.counts(),
            sample == null ? List.of() : List.copyOf(sample.buffers().keySet()));
    Tensor one = Elementwise.sample(weight);
    BlockUpdate.Stepped after =
        update.apply(one, one, sample == null ? null : sample.row(1L + sample.buffers().size()));
    long length = rowLength(name, gridOf(weight), after);
    List<DistributedTensor> inputs =
        new ArrayList<>(List.of(weight, Placement.into(gradient, gridOf(weight))));
    if (rows != null) {
      inputs.add(rows);
    }
    DistributedTensor stepped =
        BlockTasks.zip(
            KernelKind.COSTLY,
            inputs,
            new Grid(new long[] {gridOf(weight).blocks(), length}, new long[] {1, length}),
            Products.accumulated(weight.dtype()),
            () ->
                (number, blocks) ->
                    update
                        .apply(blocks[0], blocks[1], blocks.length > 2 ? blocks[2] : null)
                        .row(length));
    return new BlockState(Derivation.snapshot(stepped), after);
  }

  private static long rowLength(String name, Grid grid, BlockUpdate.Stepped sample) {
    long length = grid.blockElements();
    for (Tensor buffer : sample.buffers().values()) {
      boolean byRow = buffer.dim() < grid.dim();
      if (byRow && grid.along(1) > 1) {
        throw new ShapeException(
            "step: \""
                + name
                + "\" is "
                + grid
                + ", and a row-wise optimizer needs whole rows; train its inWholeRows()");
      }
      length += byRow ? grid.blockSize(0) : grid.blockElements();
    }
    return length;
  }

  /**
   * The parameter after the step, in a snapshot of its own, so that passes over it read no state.
   */
  public DistributedTensor weights(DistributedTensor before) {
    Grid grid = gridOf(before);
    DType dtype = before.dtype();
    return Derivation.snapshot(
        BlockTasks.zip(
            KernelKind.VIEW,
            List.of(Objects.requireNonNull(rows)),
            grid,
            dtype,
            () ->
                (number, blocks) -> {
                  long[] shape = grid.shapeOf(grid.index(number));
                  return blocks[0].narrow(1, 0, Layout.of(shape).count()).reshape(shape).to(dtype);
                }));
  }

  public void free() {
    if (rows != null) {
      lineageOf(rows).dropSnapshot();
    }
  }
}
