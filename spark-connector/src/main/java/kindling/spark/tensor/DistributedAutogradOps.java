package kindling.spark.tensor;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import kindling.DTypeException;
import kindling.KindlingException;
import kindling.spark.tensor.internal.gradients.BackwardPass;
import kindling.spark.tensor.internal.operations.BlockTasks;
import kindling.spark.tensor.internal.operations.GradientNode;
import kindling.tensor.Tensor;

/**
 * A distributed tensor's part in automatic differentiation, as for {@link Tensor}. {@link
 * Autograd#noGrad()} applies to both. See also {@link DistributedAutograd}.
 */
public sealed interface DistributedAutogradOps permits DistributedTensor {
  private DistributedTensor self() {
    return (DistributedTensor) this;
  }

  /** Starts recording what is computed from this tensor, and returns it. */
  @CanIgnoreReturnValue
  default DistributedTensor requireGrad() {
    return requireGrad(true);
  }

  /** Only a leaf can be switched off; {@link #detach} serves for a computed tensor. */
  @CanIgnoreReturnValue
  default DistributedTensor requireGrad(boolean required) {
    DistributedTensor x = self();
    GradientNode node = x.node;
    if (node == null) {
      if (required && !x.dtype().isFloatingPoint()) {
        throw new DTypeException("requireGrad: needs a floating-point dtype, not " + x.dtype());
      }
      x.node = required ? new GradientNode(x, List.of(), null) : null;
    } else if (node.isLeaf()) {
      node.active = required;
    } else if (!required) {
      throw new KindlingException(
          "requireGrad: " + x + " is the result of an operation; use detach() to cut its history");
    }
    return x;
  }

  default boolean requiresGrad() {
    GradientNode node = self().node;
    return node != null && node.active;
  }

  /** Whether this tensor was not computed from one that requires a gradient. */
  default boolean isLeaf() {
    GradientNode node = self().node;
    return node == null || node.isLeaf();
  }

  /** The present values, with no gradient history. They share this tensor's cache. */
  default DistributedTensor detach() {
    return new DistributedTensor(self().lineage, self().mirror, null);
  }

  /**
   * Computes the gradient of this one-element tensor now, and adds it to {@code grad()} of each
   * leaf that it depends on, distributed or local.
   */
  default void backward() {
    BackwardPass.toLeaves(self(), null);
  }

  /** For a tensor of any shape, given the gradient of the final result by it. */
  default void backward(DistributedTensor upstream) {
    BackwardPass.toLeaves(self(), upstream);
  }

  default void backward(Tensor upstream) {
    backward(DistributedTensor.of(self().spark, upstream));
  }

  /** Whether a backward pass has stored a gradient here. */
  default boolean hasGrad() {
    GradientNode node = self().node;
    return node != null && node.reached;
  }

  /**
   * The sum of the gradients that backward passes have stored here, in this tensor's blocks.
   *
   * @throws KindlingException if there is none
   */
  default DistributedTensor grad() {
    GradientNode node = self().node;
    if (node == null || !node.reached) {
      throw new KindlingException(
          "grad: "
              + self()
              + " has no gradient; call requireGrad() on it, then backward() on a result that depends on it");
    }
    DistributedTensor sum = node.grad;
    return sum == null ? BlockTasks.zerosLike(self()) : sum.detach();
  }

  /** Makes the stored gradient zero, if there is one. */
  default void zeroGrad() {
    GradientNode node = self().node;
    if (node != null) {
      node.grad = null;
    }
  }
}
