package kindling.nn.internal.layers;

import kindling.nn.Pass;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The product of a linear layer, for any layer that declares a weight and perhaps a bias. */
public final class LinearOp {
  private LinearOp() {}

  public static Tensor apply(Pass pass, String weightName, @Nullable String biasName, Tensor x) {
    Tensor weight = pass.parameter(weightName);
    Tensor input = x.to(weight.dtype());
    return biasName == null ? input.linear(weight) : input.linear(weight, pass.parameter(biasName));
  }
}
