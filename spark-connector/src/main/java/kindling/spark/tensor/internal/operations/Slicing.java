package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;
import scala.Tuple2;

/** Takes {@code length} positions of an axis from {@code start} on, {@code step} apart. */
public record Slicing(Grid from, int axis, long start, long length, long step)
    implements Serializable {
  /** Consecutive positions of the result. */
  private record Span(long first, long count) {}

  public static DistributedTensor slice(
      DistributedTensor x, int axis, long start, long length, long step) {
    Slicing slicing = new Slicing(gridOf(x), axis, start, length, step);
    Grid grid = slicing.result();
    if (gridOf(x).along(axis) == 1 && length > 0) {
      long end = start + length * step;
      long stop = end < 0 ? -x.size(axis) - 1 : end;
      return BlockTasks.map(
          KernelKind.VIEW, x, grid, x.dtype(), block -> block.slice(axis, start, stop, step));
    }
    DistributedTensor out =
        Shuffle.into(
            List.of(x),
            grid,
            x.dtype(),
            built -> Shuffle.pieces(built.get(0), slicing.sources(), slicing::take),
            Placement.assembling(grid, x.dtype(), false));
    return GradientTape.record(out, x, slicing::scattered);
  }

  private Grid result() {
    return from.with(axis, length, from.blockSize(axis));
  }

  private BitSet sources() {
    return from.blocksAt(axis, block -> span(block).count() > 0);
  }

  /** The positions of the result that lie in the input's blocks with this index along the axis. */
  private Span span(long block) {
    long low = block * from.blockSize(axis);
    long high = Math.min(from.size(axis), low + from.blockSize(axis)) - 1;
    long first = Math.max(0, -Math.floorDiv(start - (step > 0 ? low : high), step));
    long last = Math.min(length - 1, Math.floorDiv((step > 0 ? high : low) - start, step));
    return new Span(first, Math.max(0, last - first + 1));
  }

  private List<Tuple2<BlockIndex, Tensor[]>> take(int number, Tensor[] blocks) {
    BlockIndex index = from.index(number);
    long[] origin = from.origin(index);
    Span span = span(index.get(axis));
    Tensor taken =
        TensorMemory.steppedView(
            blocks[0], axis, start + span.first() * step - origin[axis], span.count(), step);
    origin[axis] = span.first();
    return Placement.cut(result(), origin, taken);
  }

  /** Zeros of the input's shape, with these values where the slice was taken. */
  private DistributedTensor scattered(DistributedTensor values) {
    return Shuffle.into(
        List.of(Placement.into(values, result())),
        from,
        values.dtype(),
        built -> Shuffle.pieces(built.get(0), this::putBack),
        Placement.assembling(from, values.dtype(), true));
  }

  private List<Tuple2<BlockIndex, Tensor[]>> putBack(int number, Tensor[] blocks) {
    Tensor block = blocks[0];
    long[] origin = result().origin(result().index(number));
    long offset = origin[axis];
    List<Tuple2<BlockIndex, Tensor[]>> pieces = new ArrayList<>();
    for (long done = 0; done < block.size(axis); ) {
      long position = start + (offset + done) * step;
      Span span = span(position / from.blockSize(axis));
      long count = Math.min(block.size(axis), span.first() + span.count() - offset) - done;
      long[] shape = block.shape();
      shape[axis] = (count - 1) * Math.abs(step) + 1;
      Tensor box = Tensor.on(block.device(), block.dtype()).zeros(shape);
      origin[axis] = Math.min(position, position + (count - 1) * step);
      TensorMemory.steppedView(box, axis, position - origin[axis], count, step)
          .copyInPlace(block.narrow(axis, done, count));
      pieces.addAll(Placement.cut(from, origin, box));
      done += count;
    }
    return pieces;
  }
}
