package kindling.tensor;

import static kindling.tensor.Tape.record;

import kindling.backend.Binary;
import kindling.backend.Unary;

/** Element-wise functions. Those with fractional results turn integers into F32. */
public sealed interface MathOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  private Tensor floating(Unary function) {
    return Kernels.map(function, self(), Promotion.floating(self().dtype()));
  }

  default Tensor exp() {
    Tensor out = floating(Unary.EXP);
    return record("exp", out, self(), grad -> grad.mul(out), out);
  }

  /** The natural logarithm. */
  default Tensor log() {
    Tensor x = self();
    return record("log", floating(Unary.LOG), x, grad -> grad.div(x), x);
  }

  default Tensor sqrt() {
    Tensor out = floating(Unary.SQRT);
    return record("sqrt", out, self(), grad -> grad.div(out.mul(2)), out);
  }

  default Tensor tanh() {
    Tensor out = floating(Unary.TANH);
    return record("tanh", out, self(), grad -> grad.mul(out.square().neg().add(1)), out);
  }

  /** Zero where negative. NaN stays NaN, and the gradient at zero is zero. */
  default Tensor relu() {
    Promotion.requireNumeric("relu", self());
    Tensor out = Kernels.map(Unary.RELU, self(), Promotion.computed(self().dtype()));
    return record("relu", out, self(), grad -> gated(grad, out), out);
  }

  private static Tensor gated(Tensor x, Tensor gate) {
    return record(
        "relu", Kernels.map("relu", Binary.GATE, x, gate), x, grad -> gated(grad, gate), gate);
  }
}
