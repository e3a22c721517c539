package kindling.spark.tensor;

import java.util.ArrayList;
import java.util.List;
import kindling.tensor.Rng;
import kindling.tensor.Svd;

/** The first k singular values and vectors of an F32 or F64 matrix. */
final class SingularValues {
  /** Up to this short side, an exact decomposition costs about as much as a randomized one. */
  static final long EXACT_SIDE = 1024;

  private static final int ITERATIONS = 7;
  private static final int OVERSAMPLES = 10;

  private SingularValues() {}

  static DistributedSvd leading(DistributedTensor x, int k) {
    return Math.min(x.size(0), x.size(1)) <= Math.max(EXACT_SIDE, k + OVERSAMPLES)
        ? exact(x, k)
        : randomized(x, k, ITERATIONS, Rng.of(0));
  }

  static DistributedSvd exact(DistributedTensor x, int k) {
    if (x.size(0) < x.size(1)) {
      return exact(x.t(), k).transposed();
    }
    TallQr qr = TallQr.of("svd", x);
    Svd small = qr.r().svd(k);
    return new DistributedSvd(
        qr.qTimes(small.u()), small.s(), DistributedTensor.of(x.spark, small.vh()));
  }

  /**
   * Subspace iteration (Halko, Martinsson and Tropp, 2011). Each product is made orthonormal, so
   * small singular values are not lost to rounding.
   */
  static DistributedSvd randomized(DistributedTensor x, int k, int iterations, Rng rng) {
    long width = Math.min(k + OVERSAMPLES, Math.min(x.size(0), x.size(1)));
    DistributedTensor right = DistributedTensor.on(x.spark, x.dtype()).randn(rng, x.size(1), width);
    List<DistributedTensor> cached = new ArrayList<>();
    for (int round = 0; ; round++) {
      DistributedTensor sketch = x.matmul(right).cache();
      TallQr left = TallQr.of("svd", sketch);
      cached.forEach(DistributedTensor::unpersist);
      DistributedTensor projected = x.t().matmul(left.q()).cache();
      TallQr across = TallQr.of("svd", projected);
      if (round == iterations) {
        Svd small = across.r().t().svd(k);
        return new DistributedSvd(
            left.qTimes(small.u()), small.s(), across.qTimes(small.vh().t()).t());
      }
      right = across.q();
      cached = List.of(sketch, projected);
    }
  }
}
