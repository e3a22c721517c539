package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;
import static kindling.spark.tensor.internal.operations.TensorParts.localOf;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import kindling.DType;
import kindling.Device;
import kindling.Layout;
import kindling.ShapeException;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.TaskThreads;
import kindling.spark.tensor.internal.fusion.BlockKernel;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** Builds a tensor from boxes of elements, each of which is told where its first corner lies. */
public final class Placement {
  private Placement() {}

  /** Cuts a box along the grid's lines. */
  public static List<Tuple2<BlockIndex, Tensor[]>> cut(Grid grid, long[] origin, Tensor box) {
    List<Tuple2<BlockIndex, Tensor[]>> pieces = new ArrayList<>();
    if (box.numel() > 0) {
      cut(grid, origin, box, 0, 0, new long[origin.length], pieces);
    }
    return pieces;
  }

  private static void cut(
      Grid grid,
      long[] origin,
      Tensor box,
      int axis,
      long number,
      long[] corner,
      List<Tuple2<BlockIndex, Tensor[]>> pieces) {
    if (axis == origin.length) {
      pieces.add(Shuffle.piece(new Tensor[] {box}, number, corner));
      return;
    }
    long size = grid.blockSize(axis);
    for (long done = 0; done < box.size(axis); ) {
      long at = origin[axis] + done;
      long length = Math.min(box.size(axis) - done, size - at % size);
      corner[axis] = at % size;
      cut(
          grid,
          origin,
          box.narrow(axis, done, length),
          axis + 1,
          number * grid.along(axis) + at / size,
          corner,
          pieces);
      done += length;
    }
  }

  /** Where {@code sparse}, what no box covers is zero; otherwise it is an error. */
  static Shuffle.Merger assembling(Grid grid, DType dtype, boolean sparse) {
    return (number, pieces, device) -> {
      BlockIndex index = grid.index(number);
      long[] shape = grid.shapeOf(index);
      Tensor block = null;
      BlockIndex previous = null;
      long filled = 0;
      while (pieces.hasNext()) {
        Tuple2<BlockIndex, Tensor[]> piece = pieces.next();
        BlockIndex key = piece._1();
        Tensor box = piece._2()[0].to(dtype);
        if (key.equals(previous)) {
          long[] at = grid.origin(index);
          Arrays.setAll(at, axis -> at[axis] + key.get(axis + 1));
          throw new ShapeException(
              grid.about(index)
                  + " appears twice"
                  + (box.layout().hasShape(shape) ? "" : " at " + Arrays.toString(at))
                  + "; give each once");
        }
        previous = key;
        filled += box.numel();
        if (box.layout().hasShape(shape)) {
          block = box;
          continue;
        }
        block = block == null ? Tensor.on(Device.CPU, dtype).zeros(shape) : block;
        Tensor region = block;
        for (int axis = 0; axis < shape.length; axis++) {
          region = region.narrow(axis, key.get(axis + 1), box.size(axis));
        }
        region.copyInPlace(box);
      }
      if (!sparse && filled != Layout.of(shape).count()) {
        throw new ShapeException(
            grid.about(index)
                + (filled == 0
                    ? " is missing; give every block"
                    : " got "
                        + filled
                        + " elements; its source changed when Spark computed it again, so checkpoint that"));
      }
      return new Tensor[] {block == null ? Tensor.on(Device.CPU, dtype).zeros(shape) : block};
    };
  }

  /** From boxes that come from no other distributed tensor. */
  public static DistributedTensor of(
      SparkSession spark,
      Grid grid,
      DType dtype,
      Device device,
      boolean sparse,
      JavaPairRDD<BlockIndex, Tensor[]> pieces) {
    BlockRuns runs = BlockRuns.of(grid.fitting(dtype), spark);
    JavaPairRDD<BlockIndex, Tensor[]> limited =
        pieces.mapPartitionsToPair(
            lazy -> {
              TaskThreads.limit();
              return lazy;
            });
    return Derivation.source(
        spark,
        grid,
        runs,
        dtype,
        device,
        null,
        () ->
            Shuffle.of(limited, runs, Device.CPU, assembling(grid, dtype, sparse))
                .map(blocks -> blocks[0]));
  }

  static DistributedTensor move(
      DistributedTensor x, Grid grid, BlockKernel<List<Tuple2<BlockIndex, Tensor[]>>> cutter) {
    return Shuffle.into(
        List.of(x),
        grid,
        x.dtype(),
        built -> Shuffle.pieces(built.get(0), cutter),
        assembling(grid, x.dtype(), false));
  }

  /** The same elements in the blocks of another grid. Axes of size one are repeated to fill it. */
  public static DistributedTensor into(DistributedTensor x, Grid grid) {
    Grid from = gridOf(x);
    if (from.equals(grid)) {
      return x;
    }
    Tensor local = localOf(x);
    if (local != null) {
      return GradientTape.recordCopy(
          Transfers.distribute(x.sparkSession(), local.expand(grid.shape()), grid, x.device()), x);
    }
    DistributedTensor moved =
        move(
            x,
            grid,
            (number, blocks) -> {
              long[] shape = blocks[0].shape();
              Arrays.setAll(shape, axis -> from.size(axis) == 1 ? grid.size(axis) : shape[axis]);
              return cut(grid, from.origin(from.index(number)), blocks[0].expand(shape));
            });
    return GradientTape.recordCopy(moved, x);
  }
}
