package kindling.spark.tensor;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import kindling.DType;
import kindling.Layout;
import kindling.ShapeException;
import kindling.optim.Optimizer;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * An optimizer's state for one distributed parameter.
 *
 * @param rows a {@linkplain BlockUpdate row} for each block, or null before the first step
 * @param sample the same steps on one element, which show what state the optimizer has
 */
record BlockState(@Nullable DistributedTensor rows, BlockUpdate.@Nullable Stepped sample) {
  static final BlockState NONE = new BlockState(null, null);

  /** The state after one more step. Nothing is computed yet. */
  BlockState next(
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
    long length = rowLength(name, weight.grid, after);
    List<DistributedTensor> inputs =
        new ArrayList<>(List.of(weight, Placement.into(gradient, weight.grid)));
    if (rows != null) {
      inputs.add(rows);
    }
    DistributedTensor stepped =
        BlockTasks.zip(
            KernelKind.COSTLY,
            inputs,
            new Grid(new long[] {weight.grid.blocks(), length}, new long[] {1, length}),
            Products.accumulated(weight.dtype()),
            () ->
                (number, blocks) ->
                    update
                        .apply(blocks[0], blocks[1], blocks.length > 2 ? blocks[2] : null)
                        .row(length));
    return new BlockState(stepped.snapshot(), after);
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
  DistributedTensor weights(DistributedTensor before) {
    Grid grid = before.grid;
    DType dtype = before.dtype();
    return BlockTasks.zip(
            KernelKind.VIEW,
            List.of(Objects.requireNonNull(rows)),
            grid,
            dtype,
            () ->
                (number, blocks) -> {
                  long[] shape = grid.shapeOf(grid.index(number));
                  return blocks[0].narrow(1, 0, Layout.of(shape).count()).reshape(shape).to(dtype);
                })
        .snapshot();
  }

  void free() {
    if (rows != null) {
      rows.lineage.dropSnapshot();
    }
  }
}
