package kindling.tensor;

import static kindling.tensor.Tape.edge;
import static kindling.tensor.Tape.record;

import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Scalar;
import kindling.backend.Unary;

/** Element-wise arithmetic. Operands broadcast, and dtypes promote as in PyTorch. */
public sealed interface ArithmeticOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  default Tensor add(Tensor other) {
    Tensor out = Kernels.map("add", Binary.ADD, self(), other);
    return record("add", out, edge(self(), grad -> grad), edge(other, grad -> grad));
  }

  default Tensor add(long other) {
    return shifted("add", Binary.ADD, Scalar.of(other));
  }

  default Tensor add(double other) {
    return shifted("add", Binary.ADD, Scalar.of(other));
  }

  default Tensor sub(Tensor other) {
    Promotion.requireNumeric("sub", self());
    Promotion.requireNumeric("sub", other);
    Tensor out = Kernels.map("sub", Binary.SUB, self(), other);
    return record("sub", out, edge(self(), grad -> grad), edge(other, Tensor::neg));
  }

  default Tensor sub(long other) {
    Promotion.requireNumeric("sub", self());
    return shifted("sub", Binary.SUB, Scalar.of(other));
  }

  default Tensor sub(double other) {
    Promotion.requireNumeric("sub", self());
    return shifted("sub", Binary.SUB, Scalar.of(other));
  }

  private Tensor shifted(String operation, Binary function, Scalar other) {
    return record(operation, Kernels.map(function, self(), other), self(), grad -> grad);
  }

  default Tensor mul(Tensor other) {
    Tensor x = self();
    Tensor out = Kernels.map("mul", Binary.MUL, x, other);
    return record(
        "mul", out, edge(x, grad -> grad.mul(other), other), edge(other, grad -> grad.mul(x), x));
  }

  default Tensor mul(long other) {
    return record(
        "mul", Kernels.map(Binary.MUL, self(), Scalar.of(other)), self(), grad -> grad.mul(other));
  }

  default Tensor mul(double other) {
    return record(
        "mul", Kernels.map(Binary.MUL, self(), Scalar.of(other)), self(), grad -> grad.mul(other));
  }

  /** True division: integers give F32. */
  default Tensor div(Tensor other) {
    Tensor x = self();
    DType dtype = Promotion.floating(Promotion.of(x, other));
    Tensor out = Kernels.map("div", Binary.DIV, x, other, dtype, dtype);
    return record(
        "div",
        out,
        edge(x, grad -> grad.div(other), other),
        edge(other, grad -> grad.neg().mul(x.div(other).div(other)), x, other));
  }

  default Tensor div(long other) {
    return div((double) other);
  }

  default Tensor div(double other) {
    return record(
        "div", Kernels.map(Binary.DIV, self(), Scalar.of(other)), self(), grad -> grad.div(other));
  }

  default Tensor neg() {
    Promotion.requireNumeric("neg", self());
    return record(
        "neg",
        Kernels.map(Unary.NEG, self(), Promotion.computed(self().dtype())),
        self(),
        Tensor::neg);
  }

  default Tensor square() {
    Tensor x = self().dtype() == DType.BOOL ? self().to(DType.I64) : self();
    return record(
        "square", Kernels.map("square", Binary.MUL, x, x), x, grad -> grad.mul(x.mul(2)), x);
  }
}
