package kindling.tensor;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An operation with a gradient of your own: PyTorch's {@code autograd.Function}. See {@link
 * Autograd#apply}.
 */
public interface Differentiable {
  /** Computes the result. Nothing in here is recorded. */
  Tensor forward(List<Tensor> inputs);

  /**
   * The gradient by each input, in its shape, given the gradient by the output. Null stands for
   * zeros. Written in tensor operations, it can be differentiated again.
   */
  List<? extends @Nullable Tensor> backward(Tensor grad, List<Tensor> inputs, Tensor output);

  /** What errors and graphs call this operation. */
  default String name() {
    return "function";
  }
}
