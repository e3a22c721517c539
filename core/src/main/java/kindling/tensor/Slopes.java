package kindling.tensor;

import java.util.function.UnaryOperator;
import kindling.backend.Binary;
import kindling.backend.Unary;

/** The pieces that the gradients of element-wise operations are made of. */
final class Slopes {
  private Slopes() {}

  /** Zero outside the mask, even where {@code x} is not finite. */
  static Tensor only(Tensor mask, Tensor x) {
    return x.where(mask, Kernels.factory(x).zeros());
  }

  static Tensor unless(Tensor mask, Tensor x) {
    return Kernels.factory(x).zeros().where(mask, x);
  }

  /** One contender's part of a gradient: half where it tied, and none where it lost. */
  static Tensor shared(Tensor grad, Tensor tied, Tensor lost) {
    return unless(lost, grad.mul(0.5).where(tied, grad));
  }

  /** {@code x}, or zero where the gate is at most zero. */
  static Tensor gated(Tensor x, Tensor gate) {
    return Tape.record(
        "relu", Kernels.map("relu", Binary.GATE, x, gate), x, grad -> gated(grad, gate), gate);
  }

  /**
   * Records an activation whose gradient is one kernel. That kernel has no gradient of its own, so
   * a backward pass that is itself recorded multiplies by {@code slope} of the saved tensor.
   */
  static Tensor activation(
      String operation,
      Tensor out,
      Tensor x,
      Binary gradient,
      Tensor saved,
      UnaryOperator<Tensor> slope) {
    return Tape.record(
        operation, out, x, grad -> through(operation, grad, gradient, saved, slope), saved);
  }

  /** Passes a gradient back through such an activation. */
  static Tensor through(
      String operation, Tensor grad, Binary gradient, Tensor saved, UnaryOperator<Tensor> slope) {
    return Tape.isRecording()
        ? grad.mul(slope.apply(saved.to(Promotion.accumulated(saved.dtype()))))
        : Kernels.map(operation, gradient, grad, saved);
  }

  static Tensor ofTanh(Tensor result) {
    return result.square().affine(-1, 1);
  }

  static Tensor ofSigmoid(Tensor result) {
    return result.affine(-1, 1).mul(result);
  }

  static Tensor ofSilu(Tensor x) {
    Tensor gate = x.sigmoid();
    return x.mul(ofSigmoid(gate)).add(gate);
  }

  static Tensor ofGelu(Tensor x) {
    Tensor density = x.square().mul(-0.5).exp().mul(Unary.NORMAL_PEAK);
    return x.mul(Math.sqrt(0.5)).erf().affine(0.5, 0.5).add(x.mul(density));
  }

  static Tensor ofGeluTanh(Tensor x) {
    Tensor square = x.square();
    Tensor gate = square.affine(Unary.GELU_CUBIC, Unary.GELU_LINEAR).mul(x).sigmoid();
    Tensor inner = square.affine(3 * Unary.GELU_CUBIC, Unary.GELU_LINEAR);
    return x.mul(ofSigmoid(gate)).mul(inner).add(gate);
  }

  /** One strictly between the bounds, and zero elsewhere. */
  static Tensor between(Tensor x, long low, long high) {
    return x.gt(low).logicalAnd(x.lt(high)).to(x.dtype());
  }

  static Tensor ofHardswish(Tensor x) {
    return unless(x.le(-3), x.affine(1.0 / 3, 0.5).where(x.lt(3), 1));
  }

  static Tensor ofMish(Tensor x) {
    Tensor gate = x.softplus().tanh();
    return x.mul(x.sigmoid()).mul(ofTanh(gate)).add(gate);
  }
}
