package kindling.spark.tensor;

import java.util.Arrays;
import java.util.OptionalDouble;
import kindling.DTypeException;
import kindling.DeviceException;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.spark.tensor.internal.decompositions.LeastSquares;
import kindling.spark.tensor.internal.decompositions.TallQr;
import kindling.spark.tensor.internal.operations.GradientTape;
import kindling.spark.tensor.internal.operations.Products;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;

/**
 * Decompositions of a floating-point matrix. Each call runs jobs, most of them more than one, so
 * cache a matrix that is costly to compute. The results have no gradient.
 */
public sealed interface DistributedLinearAlgebraOps permits DistributedTensor {
  private DistributedTensor matrix(String operation) {
    DistributedTensor x = (DistributedTensor) this;
    if (x.dim() != 2 || x.numel() == 0) {
      throw new ShapeException(
          operation + ": " + Arrays.toString(x.shape()) + ": needs a matrix that is not empty");
    }
    if (!x.dtype().isFloatingPoint()) {
      throw new DTypeException(operation + ": needs a floating-point dtype, not " + x.dtype());
    }
    if (x.device.isCuda()) {
      throw new DeviceException(operation + ": runs on the CPU only; call to(Device.CPU) first");
    }
    GradientTape.requireDetached(operation, x);
    return x.detach();
  }

  private DistributedTensor matrix(String operation, int k) {
    DistributedTensor x = matrix(operation);
    long side = Math.min(x.size(0), x.size(1));
    if (k < 1 || k > side) {
      throw new ShapeException(
          operation
              + ": "
              + Arrays.toString(x.shape())
              + ": k is "
              + k
              + ", and must be from 1 to "
              + side);
    }
    return x;
  }

  private static DistributedTensor widened(DistributedTensor x) {
    return x.to(Products.accumulated(x.dtype()));
  }

  /** The reduced QR factors, for up to 4,096 columns. R's diagonal is not negative. */
  default DistributedQr qr() {
    DistributedTensor x = matrix("qr");
    TallQr qr = TallQr.of("qr", widened(x));
    return new DistributedQr(qr.q().to(x.dtype()), qr.r().to(x.dtype()));
  }

  /** All singular values and their vectors, for a matrix with a side of up to 4,096. */
  default DistributedSvd svd() {
    DistributedTensor x = matrix("svd");
    long side = Math.min(Integer.MAX_VALUE, Math.min(x.size(0), x.size(1)));
    return TruncatedSvd.exact(widened(x), (int) side).to(x.dtype());
  }

  /**
   * The k largest singular values and their vectors. They are exact if a side is at most 1,024, and
   * otherwise those of {@link #randomizedSvd} with seven iterations.
   */
  default DistributedSvd svd(int k) {
    DistributedTensor x = matrix("svd", k);
    return TruncatedSvd.leading(widened(x), k).to(x.dtype());
  }

  /**
   * An approximation from a random subspace of k + 10 dimensions. It reads the matrix twice, and
   * once more in each iteration if its blocks are whole rows. Singular values that fall slowly need
   * more iterations.
   */
  default DistributedSvd randomizedSvd(int k, int iterations, Rng rng) {
    DistributedTensor x = matrix("randomizedSvd", k);
    if (iterations < 0) {
      throw new KindlingException(
          "randomizedSvd: iterations must be at least 0, not " + iterations);
    }
    return TruncatedSvd.randomized(widened(x), k, iterations, rng).to(x.dtype());
  }

  /**
   * The w that brings {@code this.matmul(w)} closest to y, a vector or a matrix. Where columns
   * depend on each other, up to the rounding of their dtype, it is the shortest such w.
   */
  default Tensor lstsq(DistributedTensor y) {
    GradientTape.requireDetached("lstsq", y);
    return LeastSquares.solve(matrix("lstsq"), y, OptionalDouble.empty());
  }

  default Tensor lstsq(Tensor y) {
    return lstsq(((DistributedTensor) this).operand(y));
  }

  /** The same, where singular values below {@code rcond} times the largest count as zero. */
  default Tensor lstsq(DistributedTensor y, double rcond) {
    GradientTape.requireDetached("lstsq", y);
    return LeastSquares.solve(matrix("lstsq"), y, OptionalDouble.of(rcond));
  }

  /**
   * The first k principal components of the rows. They come from the F64 covariance for up to 1,024
   * columns, and otherwise from {@link #svd(int)}.
   */
  default Pca pca(int k) {
    return Pca.of(matrix("pca", k), k);
  }
}
