package kindling.spark.tensor;

import kindling.DType;
import kindling.tensor.Tensor;

/** A matrix as {@code u diag(s) vh}, where u's columns and vh's rows are orthonormal. */
public final class DistributedSvd {
  private final DistributedTensor u;
  private final Tensor s;
  private final DistributedTensor vh;

  DistributedSvd(DistributedTensor u, Tensor s, DistributedTensor vh) {
    this.u = u;
    this.s = s;
    this.vh = vh;
  }

  /** The left singular vectors, as columns. They are computed when they are used. */
  public DistributedTensor u() {
    return u;
  }

  /** The singular values, largest first. */
  public Tensor s() {
    return s;
  }

  /** The right singular vectors, as rows. */
  public DistributedTensor vh() {
    return vh;
  }

  DistributedSvd transposed() {
    return new DistributedSvd(vh.t(), s, u.t());
  }

  DistributedSvd to(DType dtype) {
    return new DistributedSvd(u.to(dtype), s.to(dtype), vh.to(dtype));
  }
}
