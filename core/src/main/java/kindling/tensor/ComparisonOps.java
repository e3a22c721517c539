package kindling.tensor;

import kindling.backend.Binary;
import kindling.backend.Scalar;

/** Element-wise comparisons. They broadcast and give BOOL; NaN is unequal to everything. */
public sealed interface ComparisonOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  default Tensor eq(Tensor other) {
    return Kernels.compare("eq", Binary.EQ, self(), other);
  }

  default Tensor eq(long other) {
    return Kernels.compare(Binary.EQ, self(), Scalar.of(other), false);
  }

  default Tensor eq(double other) {
    return Kernels.compare(Binary.EQ, self(), Scalar.of(other), false);
  }

  default Tensor ne(Tensor other) {
    return Kernels.compare("ne", Binary.NE, self(), other);
  }

  default Tensor ne(long other) {
    return Kernels.compare(Binary.NE, self(), Scalar.of(other), false);
  }

  default Tensor ne(double other) {
    return Kernels.compare(Binary.NE, self(), Scalar.of(other), false);
  }

  default Tensor lt(Tensor other) {
    return Kernels.compare("lt", Binary.LT, self(), other);
  }

  default Tensor lt(long other) {
    return Kernels.compare(Binary.LT, self(), Scalar.of(other), false);
  }

  default Tensor lt(double other) {
    return Kernels.compare(Binary.LT, self(), Scalar.of(other), false);
  }

  default Tensor le(Tensor other) {
    return Kernels.compare("le", Binary.LE, self(), other);
  }

  default Tensor le(long other) {
    return Kernels.compare(Binary.LE, self(), Scalar.of(other), false);
  }

  default Tensor le(double other) {
    return Kernels.compare(Binary.LE, self(), Scalar.of(other), false);
  }

  default Tensor gt(Tensor other) {
    return Kernels.compare("gt", Binary.LT, other, self());
  }

  default Tensor gt(long other) {
    return Kernels.compare(Binary.LT, self(), Scalar.of(other), true);
  }

  default Tensor gt(double other) {
    return Kernels.compare(Binary.LT, self(), Scalar.of(other), true);
  }

  default Tensor ge(Tensor other) {
    return Kernels.compare("ge", Binary.LE, other, self());
  }

  default Tensor ge(long other) {
    return Kernels.compare(Binary.LE, self(), Scalar.of(other), true);
  }

  default Tensor ge(double other) {
    return Kernels.compare(Binary.LE, self(), Scalar.of(other), true);
  }

  /** True where an element is neither NaN nor infinite. */
  default Tensor isFinite() {
    Tensor x = self();
    return Kernels.map("isFinite", Binary.SUB, x, x).eq(0);
  }
}
