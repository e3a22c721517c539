package kindling.tensor.internal;

import java.util.function.Function;
import kindling.KindlingException;
import kindling.tensor.Autograd;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * Caches a result that the gradients of several inputs need, so that it is computed once for each
 * upstream gradient.
 */
public final class SharedGradient<T> {
  private final Function<Tensor, T> work;
  private @Nullable Tensor upstream;
  private @Nullable T result;

  public SharedGradient(Function<Tensor, T> work) {
    this.work = work;
  }

  /**
   * Throws if a second derivative is being recorded. A gradient from kernels that record no history
   * would silently get a derivative of zero.
   */
  public static void refuseSecondDerivative(String layer) {
    if (Autograd.isGradEnabled()) {
      throw new KindlingException(
          layer + " has no second derivative; take its gradient without createGraph");
    }
  }

  public T apply(Tensor grad) {
    if (result == null || !grad.equals(upstream)) {
      result = work.apply(grad);
      upstream = grad;
    }
    return result;
  }
}
