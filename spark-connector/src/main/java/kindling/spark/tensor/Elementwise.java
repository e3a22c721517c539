package kindling.spark.tensor;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import kindling.DType;
import kindling.Device;
import kindling.ShapeException;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.tensor.Tensor;
import org.apache.spark.broadcast.Broadcast;

/** Lines up the blocks of operands that broadcast, and runs a local operation on them. */
final class Elementwise {
  private Elementwise() {}

  @FunctionalInterface
  interface Operation extends Serializable {
    Tensor apply(Tensor[] operands);
  }

  /**
   * The smallest tensor on which an operation shows its result's dtype, or refuses the operand's.
   */
  static Tensor sample(DistributedTensor x) {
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

  static DistributedTensor apply(String name, Operation operation, DistributedTensor... given) {
    List<DistributedTensor> operands = List.of(given);
    long[] shape =
        broadcast(name, operands.stream().map(DistributedTensor::shape).toList(), operands);
    DType dtype =
        operation.apply(operands.stream().map(Elementwise::sample).toArray(Tensor[]::new)).dtype();
    // The largest operand that has blocks on the executors keeps them there.
    List<DistributedTensor> bySize =
        operands.stream()
            .sorted(
                Comparator.comparing((DistributedTensor x) -> x.local != null)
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
      return DistributedTensor.on(given[0].spark, dtype)
          .device(device)
          .constant(grid, Tensor.scalar(0));
    }
    int anchor = operands.indexOf(bySize.get(0));
    List<DistributedTensor> zipped = new ArrayList<>();
    int[] ranks = operands.stream().mapToInt(DistributedTensor::dim).toArray();
    List<Expression> locals = new ArrayList<>();
    boolean[] shared = new boolean[given.length];
    for (int i = 0; i < given.length; i++) {
      shared[i] = i != anchor && given[i].local != null && Transfers.isSmall(given[i]);
      if (shared[i]) {
        locals.add(given[i].expression);
      } else {
        zipped.add(linedUp(given[i], grid).to(device));
      }
    }
    return BlockTasks.zip(
        zipped,
        grid,
        dtype,
        () -> {
          List<Broadcast<Tensor>> wholes = locals.stream().map(Transfers::shareLocal).toList();
          return (number, blocks) -> {
            Tensor[] x = new Tensor[ranks.length];
            for (int i = 0, block = 0, whole = 0; i < x.length; i++) {
              x[i] =
                  shared[i]
                      ? grid.broadcastRegion(wholes.get(whole++).value(), grid.index(number))
                          .to(blocks[0].device())
                      : withRank(blocks[block++], ranks[i]);
            }
            return operation.apply(x);
          };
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
          block[at] = x.grid.blockSize(axis);
        }
      }
    }
    Grid grid = new Grid(shape, block);
    // An outer product of two large blocks would be vast.
    return grid.elements() > operands.get(0).numel()
        ? grid.within(Transfers.SMALL_BYTES / dtype.bytes())
        : grid;
  }

  /** An operand with one block for each of the grid's, of size one along the axes that it lacks. */
  private static DistributedTensor linedUp(DistributedTensor operand, Grid grid) {
    DistributedTensor x = Reshaping.raised(operand, grid.dim());
    long[] shape = grid.shape();
    long[] block = grid.blockShape();
    for (int axis = 0; axis < shape.length; axis++) {
      if (x.size(axis) != shape[axis]) {
        shape[axis] = grid.along(axis);
        block[axis] = 1;
      }
    }
    return Placement.into(x, new Grid(shape, block));
  }
}
