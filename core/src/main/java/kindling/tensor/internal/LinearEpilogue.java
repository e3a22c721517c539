package kindling.tensor.internal;

import kindling.backend.Unary;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * What follows a linear layer, and may be done while its outputs are in the cache: an activation,
 * or else the addition of a residual. It rounds as those operations do by themselves.
 */
public final class LinearEpilogue {
  public static final LinearEpilogue NONE = new LinearEpilogue(null, null);

  public final @Nullable Unary activation;
  public final @Nullable Tensor residual;

  private LinearEpilogue(@Nullable Unary activation, @Nullable Tensor residual) {
    this.activation = activation;
    this.residual = residual;
  }

  /** RELU, GELU, GELU_TANH or SILU. */
  public static LinearEpilogue of(Unary activation) {
    return new LinearEpilogue(activation, null);
  }

  public static LinearEpilogue adding(Tensor residual) {
    return new LinearEpilogue(null, residual);
  }

  /** As an operation of its own. */
  public Tensor apply(Tensor y) {
    if (activation == null) {
      return residual == null ? y : residual.add(y);
    }
    return switch (activation) {
      case RELU -> y.relu();
      case GELU -> y.gelu();
      case GELU_TANH -> y.geluTanh();
      case SILU -> y.silu();
      default -> throw new AssertionError(activation);
    };
  }
}
