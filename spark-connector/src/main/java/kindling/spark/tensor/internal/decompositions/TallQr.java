package kindling.spark.tensor.internal.decompositions;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;

import java.util.Arrays;
import java.util.List;
import kindling.DataException;
import kindling.Device;
import kindling.ShapeException;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.operations.BlockTasks;
import kindling.spark.tensor.internal.operations.Placement;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * QR along a tree (Demmel, Grigori, Hoemmen and Langou, 2012). Each block of rows is factored, and
 * the stack of their triangles is factored in the same way, until one block is left. The tree
 * follows from the shape and the blocks alone.
 */
public final class TallQr {
  /** A task must hold twice as many rows as columns, and the driver R. */
  static final long MAX_COLUMNS = 4096;

  private final DistributedTensor rows;
  private final @Nullable TallQr above;
  private final Tensor r;

  /** Computes R now. The matrix is F32 or F64, and not empty. */
  public static TallQr of(String operation, DistributedTensor x) {
    TallQr qr = new TallQr(inTallBlocks(operation, x, x.size(1)));
    if (qr.r.isFinite().all().item() == 0) {
      throw new DataException(
          operation
              + ": the values hold NaN or an infinity, or a column's length overflows "
              + x.dtype()
              + "; drop such rows or fill them in");
    }
    return qr;
  }

  private TallQr(DistributedTensor rows) {
    this.rows = rows;
    long n = rows.size(1);
    long blocks = gridOf(rows).blocks();
    long last = rows.size(0) - (blocks - 1) * gridOf(rows).blockSize(0);
    Grid stack = new Grid(new long[] {(blocks - 1) * n + Math.min(last, n), n}, new long[] {n, n});
    DistributedTensor triangles =
        BlockTasks.map(KernelKind.COSTLY, rows, stack, rows.dtype(), block -> block.qr().r());
    above = blocks == 1 ? null : new TallQr(Placement.into(triangles, tallGrid(triangles, n)));
    r = above == null ? triangles.collect() : above.r;
  }

  /** In whole rows, and at least {@code columns} of them to a block. */
  static DistributedTensor inTallBlocks(String operation, DistributedTensor x, long columns) {
    if (columns > MAX_COLUMNS) {
      throw new ShapeException(
          operation
              + ": "
              + Arrays.toString(x.shape())
              + ": the short side of a matrix that is factored exactly is at most "
              + MAX_COLUMNS
              + " (for qr, its columns); svd(k) approximates a larger one");
    }
    boolean suits =
        gridOf(x).along(1) == 1 && (gridOf(x).blocks() == 1 || gridOf(x).blockSize(0) >= columns);
    return suits ? x : Placement.into(x, tallGrid(x, columns));
  }

  private static Grid tallGrid(DistributedTensor x, long columns) {
    return gridOf(x)
        .wholeRows(Math.max(2 * columns, Grid.ofRows(x.shape(), x.dtype()).blockSize(0)));
  }

  public Tensor r() {
    return r;
  }

  public DistributedTensor q() {
    return qTimes(Tensor.on(Device.CPU, r.dtype()).eye(r.size(0)));
  }

  /** Each block's own Q, times its part of the Q above. It factors the blocks again. */
  public DistributedTensor qTimes(Tensor small) {
    long k = small.size(1);
    DistributedTensor parts =
        above == null
            ? DistributedTensor.of(rows.sparkSession(), small, small.shape())
            : above.qTimes(small);
    return BlockTasks.zip(
        KernelKind.COSTLY,
        List.of(rows, Placement.into(parts, gridOf(parts).wholeRows(rows.size(1)))),
        gridOf(rows).with(1, k, k),
        rows.dtype(),
        () -> (number, blocks) -> blocks[0].qr().q().matmul(blocks[1]));
  }
}
