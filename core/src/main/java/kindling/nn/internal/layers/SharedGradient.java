package kindling.nn.internal.layers;

import java.util.function.UnaryOperator;
import kindling.KindlingException;
import kindling.tensor.Autograd;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * Caches a result that the gradients of several inputs need, so that it is computed once for each
 * upstream gradient.
 */
final class SharedGradient implements UnaryOperator<Tensor> {
  private final UnaryOperator<Tensor> work;
  private @Nullable Tensor upstream;
  private @Nullable Tensor result;

  SharedGradient(UnaryOperator<Tensor> work) {
    this.work = work;
  }

  /**
   * Throws if a second derivative is being recorded. A gradient from kernels that record no history
   * would silently get a derivative of zero.
   */
  static void refuseSecondDerivative(String layer) {
    if (Autograd.isGradEnabled()) {
      throw new KindlingException(
          layer + " has no second derivative; take its gradient without createGraph");
    }
  }

  @Override
  public Tensor apply(Tensor grad) {
    if (result == null || !grad.equals(upstream)) {
      result = work.apply(grad);
      upstream = grad;
    }
    return result;
  }
}
