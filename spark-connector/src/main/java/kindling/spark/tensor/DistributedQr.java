package kindling.spark.tensor;

import kindling.tensor.Tensor;

/** The reduced factors of a matrix: Q has orthonormal columns, and R is upper triangular. */
public final class DistributedQr {
  private final DistributedTensor q;
  private final Tensor r;

  DistributedQr(DistributedTensor q, Tensor r) {
    this.q = q;
    this.r = r;
  }

  /** Lazy: each use reads the matrix again, unless you cache it. */
  public DistributedTensor q() {
    return q;
  }

  public Tensor r() {
    return r;
  }
}
