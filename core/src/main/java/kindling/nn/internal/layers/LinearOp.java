package kindling.nn.internal.layers;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import kindling.backend.Unary;
import kindling.nn.Pass;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The product of a linear layer, for any layer that declares a weight and perhaps a bias. */
public final class LinearOp {
  private LinearOp() {}

  public static Tensor apply(Pass pass, String weightName, @Nullable String biasName, Tensor x) {
    return apply(pass, weightName, biasName, x, null);
  }

  /** The same, and then RELU or GELU if one is given. */
  public static Tensor apply(
      Pass pass,
      String weightName,
      @Nullable String biasName,
      Tensor x,
      @Nullable Unary activation) {
    Tensor weight = pass.parameter(weightName);
    Tensor input = x.to(weight.dtype());
    return TENSORS.linear(
        input, weight, biasName == null ? null : pass.parameter(biasName), activation);
  }
}
