package kindling.spark.tensor.internal.decompositions;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;

import java.util.Arrays;
import java.util.List;
import java.util.OptionalDouble;
import kindling.DType;
import kindling.DataException;
import kindling.ShapeException;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.operations.BlockTasks;
import kindling.spark.tensor.internal.operations.Placement;
import kindling.tensor.MemoryScope;
import kindling.tensor.Svd;
import kindling.tensor.Tensor;

/** Least squares through QR in F64, which never squares the condition number. */
public final class LeastSquares {
  private LeastSquares() {}

  /** With no {@code rcond}, what the rounding of x's dtype could explain counts as zero. */
  public static Tensor solve(DistributedTensor x, DistributedTensor y, OptionalDouble rcond) {
    if (y.dim() < 1 || y.dim() > 2 || y.size(0) != x.size(0) || y.numel() == 0) {
      throw new ShapeException(
          "lstsq: "
              + Arrays.toString(x.shape())
              + " and "
              + Arrays.toString(y.shape())
              + ": the right side must be a vector or a matrix with as many rows");
    }
    if (y.dim() == 1) {
      return solve(x, y.unsqueeze(1), rcond).squeeze(1);
    }
    DType dtype = DType.promote(x.dtype(), y.dtype());
    double noise = noise(x);
    if (x.size(0) < x.size(1)) {
      TallQr qr = TallQr.of("lstsq", x.t().to(DType.F64));
      Tensor inRange = qr.r().t().lstsq(y.collect().to(DType.F64), rcond.orElse(noise));
      return qr.qTimes(inRange).collect().to(dtype);
    }
    long n = x.size(1);
    Tensor r = TallQr.of("lstsq", beside(x, y)).r().narrow(0, 0, n);
    Tensor triangle = r.narrow(1, 0, n);
    Tensor projected = r.narrow(1, n, y.size(1));
    return (rcond.isPresent()
            ? triangle.lstsq(projected, rcond.getAsDouble())
            : minimumNorm(triangle, projected, noise))
        .to(dtype);
  }

  private static DistributedTensor beside(DistributedTensor x, DistributedTensor y) {
    long columns = x.size(1) + y.size(1);
    DistributedTensor rows = TallQr.inTallBlocks("lstsq", x, columns);
    return BlockTasks.zip(
        KernelKind.COSTLY,
        List.of(rows, Placement.into(y, gridOf(y).wholeRows(gridOf(rows).blockSize(0)))),
        gridOf(rows).with(1, columns, columns),
        DType.F64,
        () ->
            (number, blocks) ->
                Tensor.cat(List.of(blocks[0].to(DType.F64), blocks[1].to(DType.F64)), 1));
  }

  /** The relative error of the stored values, or else of the factorization. */
  private static double noise(DistributedTensor x) {
    double stored =
        switch (x.dtype()) {
          case BF16 -> 0x1p-7;
          case F16 -> 0x1p-10;
          case F32 -> 0x1p-23;
          default -> 0;
        };
    return Math.max(stored, 16 * Math.ulp(1.0) * Math.sqrt((double) x.numel()));
  }

  /** The rank is judged with every column at length one, so that no column is lost for its unit. */
  private static Tensor minimumNorm(Tensor triangle, Tensor projected, double noise) {
    long n = triangle.size(1);
    Tensor largest = triangle.abs().amax(0);
    Tensor scales = largest.where(largest.gt(0), 1L);
    Tensor lengths = triangle.div(scales).square().sum(0).sqrt().clampMin(1L).mul(scales);
    Svd svd = triangle.div(lengths).svd();
    long rank = svd.s().gt(svd.s().max().mul(noise)).sum().toLongArray()[0];
    Tensor inRange =
        svd.u()
            .narrow(1, 0, rank)
            .t()
            .matmul(projected)
            .div(svd.s().narrow(0, 0, rank).unsqueeze(1));
    Tensor solution = svd.vh().narrow(0, 0, rank).div(lengths).t().matmul(inRange);
    Tensor free = dependences(svd.vh().narrow(0, rank, n - rank), noise).div(lengths).t().qr().q();
    Tensor shortening = free.matmul(free.t().matmul(solution));
    if (triangle.matmul(shortening).norm().item() > Math.sqrt(noise) * projected.norm().item()) {
      throw new DataException(
          "lstsq: some columns depend on each other, and their sizes differ too much for a shortest"
              + " solution; standardize them, drop those that repeat others, or give rcond");
    }
    return solution.sub(shortening);
  }

  /**
   * The rows of a null space in reduced echelon form, so that each names few columns. What rounding
   * left on the others is removed: a column in small units would magnify it.
   */
  private static Tensor dependences(Tensor nullSpace, double noise) {
    Tensor rows = nullSpace.copy();
    for (long row = 0; row < rows.size(0); row++) {
      try (MemoryScope ignored = MemoryScope.open()) {
        long pivot = rows.select(0, row).abs().argmax().toLongArray()[0];
        Tensor unit = rows.select(0, row).div(rows.select(0, row).select(0, pivot));
        rows.addInPlace(rows.narrow(1, pivot, 1).neg().mul(unit));
        rows.select(0, row).copyInPlace(unit);
      }
    }
    return rows.maskedFill(rows.abs().lt(4 * noise), 0L);
  }
}
