package kindling.nn.internal.layers;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import kindling.nn.Pass;
import kindling.tensor.Tensor;
import kindling.tensor.internal.LinearEpilogue;
import org.jspecify.annotations.Nullable;

/** The product of a linear layer, for any layer that declares a weight and perhaps a bias. */
public final class LinearOp {
  private LinearOp() {}

  public static Tensor apply(Pass pass, String weightName, @Nullable String biasName, Tensor x) {
    return apply(pass, weightName, biasName, x, LinearEpilogue.NONE);
  }

  public static Tensor apply(
      Pass pass, String weightName, @Nullable String biasName, Tensor x, LinearEpilogue epilogue) {
    Tensor weight = pass.parameter(weightName);
    Tensor input = x.to(weight.dtype());
    return TENSORS.linear(
        input, weight, biasName == null ? null : pass.parameter(biasName), epilogue);
  }
}
