package kindling.nn.internal.layers;

import java.util.function.UnaryOperator;
import kindling.KindlingException;
import kindling.tensor.Autograd;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Work that the gradients of several inputs share: it is done once for each upstream gradient. */
final class SharedGradient implements UnaryOperator<Tensor> {
  private final UnaryOperator<Tensor> work;
  private @Nullable Tensor upstream;
  private @Nullable Tensor result;

  SharedGradient(UnaryOperator<Tensor> work) {
    this.work = work;
  }

  /** For a gradient from kernels that leave no history: its own gradient would come out as zero. */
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
