package kindling.tensor;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import java.util.function.UnaryOperator;
import kindling.KindlingException;

/** A tensor's part in automatic differentiation. See also {@link Autograd}. */
public sealed interface AutogradOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  /** Starts recording what is computed from this tensor, and returns it. */
  @CanIgnoreReturnValue
  default Tensor requireGrad() {
    return requireGrad(true);
  }

  /** Only a leaf can be switched off; {@link #detach} serves for a computed tensor. */
  @CanIgnoreReturnValue
  default Tensor requireGrad(boolean required) {
    Tensor x = self();
    if (x.node == null) {
      if (required) {
        Promotion.requireFloating("requireGrad", x);
        x.node = new Node("leaf", x, List.of());
      }
    } else if (x.node.isLeaf()) {
      x.node.active = required;
    } else if (!required) {
      throw new KindlingException(
          "requireGrad: "
              + Shapes.text(x)
              + " is the result of "
              + x.node.operation
              + "; use detach() to cut its history");
    }
    return x;
  }

  default boolean requiresGrad() {
    Node node = self().node;
    return node != null && node.active;
  }

  /** Whether this tensor was not computed from one that requires a gradient. */
  default boolean isLeaf() {
    Node node = self().node;
    return node == null || node.isLeaf();
  }

  /**
   * Has backward passes store this computed tensor's gradient too, as they do a leaf's. Returns it.
   */
  @CanIgnoreReturnValue
  default Tensor retainGrad() {
    Node node = Backward.nodeOf("retainGrad", "tensor", self());
    node.retains = !node.isLeaf();
    return self();
  }

  /**
   * Calls a function with this tensor's whole gradient in each backward pass. What it returns is
   * stored and passed on instead. It must not write to its argument.
   */
  @CanIgnoreReturnValue
  default GradHook registerHook(UnaryOperator<Tensor> hook) {
    return Backward.nodeOf("registerHook", "tensor", self()).addHook(hook);
  }

  /** A view of the same memory with no gradient history. */
  default Tensor detach() {
    return new Tensor(self().data);
  }

  /** Adds the gradient of this one-element tensor to {@link #grad} of each leaf it depends on. */
  default void backward() {
    backward(GradOptions.defaults());
  }

  default void backward(GradOptions options) {
    Backward.toLeaves(self(), null, options);
  }

  /** For a tensor of any shape, given the gradient of the final result by it. */
  default void backward(Tensor upstream) {
    backward(upstream, GradOptions.defaults());
  }

  default void backward(Tensor upstream, GradOptions options) {
    Backward.toLeaves(self(), upstream, options);
  }

  /** Whether a backward pass has stored a gradient here. */
  default boolean hasGrad() {
    Node node = self().node;
    return node != null && node.grad != null;
  }

  /**
   * The sum of the gradients that backward passes have stored here.
   *
   * @throws KindlingException if there is none
   */
  default Tensor grad() {
    Node node = self().node;
    if (node == null || node.grad == null) {
      throw new KindlingException(
          "grad: "
              + Shapes.text(self())
              + " has no gradient; call requireGrad() on it, then backward() on a result that depends on it");
    }
    return node.grad;
  }

  /** Writes zeros to the stored gradient, if there is one. */
  default void zeroGrad() {
    Node node = self().node;
    if (node != null && node.grad != null) {
      node.grad =
          node.grad.requiresGrad() ? Tensor.zerosLike(self()).keep() : node.grad.fillInPlace(0);
    }
  }
}
