package kindling.nn.internal.layers;

import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import kindling.nn.Init;
import kindling.nn.Parameter;
import org.jspecify.annotations.Nullable;

/** What the user chose for a layer's weights and biases; null leaves the layer's default. */
public record Inits(@Nullable Init weights, @Nullable Init biases) implements Serializable {
  public static final Inits DEFAULTS = new Inits(null, null);

  /** PyTorch's default for most layers. */
  public static Init withinInverseRoot(long fan) {
    double bound = 1 / Math.sqrt((double) fan);
    return Init.uniform(-bound, bound);
  }

  public Inits withWeights(Init init) {
    return new Inits(Objects.requireNonNull(init, "init"), biases);
  }

  public Inits withBiases(Init init) {
    return new Inits(weights, Objects.requireNonNull(init, "init"));
  }

  public Parameter weight(String name, Init otherwise, long... shape) {
    return Parameter.of(name, Objects.requireNonNullElse(weights, otherwise), shape);
  }

  public Parameter bias(String name, Init otherwise, long... shape) {
    return Parameter.of(name, Objects.requireNonNullElse(biases, otherwise), shape);
  }

  /** The weight and the bias of a normalization, which start as the identity. */
  public List<Parameter> affine(long... shape) {
    return List.of(weight("weight", Init.ones(), shape), bias("bias", Init.zeros(), shape));
  }
}
