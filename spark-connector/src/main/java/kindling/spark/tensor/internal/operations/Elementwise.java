package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.TensorParts.expressionOf;
import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;
import static kindling.spark.tensor.internal.operations.TensorParts.localOf;
import static kindling.spark.tensor.internal.operations.TensorParts.runsOf;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import kindling.DType;
import kindling.Device;
import kindling.ShapeException;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.tensor.Tensor;
import org.apache.spark.broadcast.Broadcast;

/** Lines up the blocks of operands that broadcast, and runs a local operation on them. */
public final class Elementwise {
  private Elementwise() {}

  @FunctionalInterface
  public interface Operation extends Serializable {
    Tensor apply(Tensor[] operands);
  }

  /**
   * The smallest tensor on which an operation shows its result's dtype, or refuses the operand's.
   */
  public static Tensor sample(DistributedTensor x) {
    return Tensor.on(Device.CPU, x.dtype())
        .ones(Arrays.stream(x.shape()).map(size -> Math.min(1, size)).toArray());
  }

  static long[] broadcast(String operation, List<long[]> shapes, List<DistributedTensor> operands) {
    long[] shape = new long[shapes.stream().mapToInt(each -> each.length).max().orElseThrow()];
    Arrays.fill(shape, 1);
    for (long[] each : shapes) {
      for (int axis = 0, at = shape.length - each.length; axis < each.length; axis++, at++) {
        if (shape[at] != 1 && each[axis] != 1 && each[axis] != shape[at]) {
          throw new ShapeException(
              operation
                  + ": "
                  + operands.stream()
                      .map(x -> Arrays.toString(x.shape()))
                      .collect(Collectors.joining(" and "))
                  + ": sizes "
                  + shape[at]
                  + " and "
                  + each[axis]
                  + " do not broadcast");
        }
        shape[at] = each[axis] == 1 ? shape[at] : each[axis];
      }
    }
    return shape;
  }

  public static DistributedTensor apply(
      String name, Operation operation, DistributedTensor... given) {
    List<DistributedTensor> operands = List.of(given);
    long[] shape =
        broadcast(name, operands.stream().map(DistributedTensor::shape).toList(), operands);
    DType dtype =
        operation.apply(operands.stream().map(Elementwise::sample).toArray(Tensor[]::new)).dtype();
    // The largest operand that has blocks on the executors keeps them there.
    List<DistributedTensor> bySize =
        operands.stream()
            .sorted(
                Comparator.comparing((DistributedTensor x) -> localOf(x) != null)
                    .thenComparing(x -> -x.numel()))
            .toList();
    Grid grid = grid(shape, bySize, dtype);
    Device device =
        operands.stream()
            .map(DistributedTensor::device)
            .filter(Device::isCuda)
            .findFirst()
            .orElse(Device.CPU);
    if (grid.blocks() == 0) {
      return GradientTape.recordConstant(
          BlockTasks.constant(given[0].sparkSession(), dtype, device, grid, Tensor.scalar(0)),
          operands);
    }
    DistributedTensor anchor = bySize.get(0);
    BlockRuns runs =
        runsOf(anchor).count() == grid.blocks()
            ? runsOf(anchor)
            : BlockRuns.of(grid, anchor.sparkSession());
    int[] ranks = operands.stream().mapToInt(DistributedTensor::dim).toArray();
    return BlockTasks.zip(
        KernelKind.ELEMENTWISE,
        operands.stream().map(x -> linedUp(x, grid, runs).to(device)).toList(),
        grid,
        dtype,
        () ->
            (number, blocks) -> {
              Tensor[] x = new Tensor[ranks.length];
              Arrays.setAll(x, i -> withRank(blocks[i], ranks[i]));
              return operation.apply(x);
            });
  }

  /** An operand with no dimensions promotes differently, so each gets its own rank back. */
  private static Tensor withRank(Tensor block, int rank) {
    return block.reshape(Arrays.copyOfRange(block.shape(), block.dim() - rank, block.dim()));
  }

  /** Along each axis, takes the block size of the first operand that is not broadcast there. */
  private static Grid grid(long[] shape, List<DistributedTensor> operands, DType dtype) {
    long[] block = new long[shape.length];
    for (DistributedTensor x : operands) {
      for (int axis = 0, at = shape.length - x.dim(); axis < x.dim(); axis++, at++) {
        if (block[at] == 0 && x.size(axis) == shape[at]) {
          block[at] = gridOf(x).blockSize(axis);
        }
      }
    }
    Grid grid = new Grid(shape, block);
    // An outer product of two large blocks would be vast.
    return grid.elements() > operands.get(0).numel()
        ? grid.within(Transfers.SMALL_BYTES / dtype.bytes())
        : grid;
  }

  /**
   * An operand with one block for each of the grid's, of size one along the axes that it lacks. A
   * small one that the driver has is broadcast, and gets these runs.
   */
  static DistributedTensor linedUp(DistributedTensor operand, Grid grid, BlockRuns runs) {
    DistributedTensor x = Reshaping.raised(operand, grid.dim());
    long[] shape = grid.shape();
    long[] block = grid.blockShape();
    for (int axis = 0; axis < shape.length; axis++) {
      if (x.size(axis) != shape[axis]) {
        shape[axis] = grid.along(axis);
        block[axis] = 1;
      }
    }
    Grid lined = new Grid(shape, block);
    if (localOf(x) == null || !Transfers.isSmall(x)) {
      return Placement.into(x, lined);
    }
    Expression small = expressionOf(operand);
    long[] raised = x.shape();
    Supplier<BlockTasks.Maker> regions =
        () -> {
          Broadcast<Tensor> whole = Transfers.shareLocal(small);
          return (index, device) ->
              lined.broadcastRegion(whole.value().reshape(raised), index).to(device);
        };
    return GradientTape.recordCopy(
        BlockTasks.generate(
            KernelKind.VIEW, x.sparkSession(), lined, runs, x.dtype(), x.device(), regions),
        x);
  }
}
