package kindling.nn.internal.layers;

import java.util.Optional;
import kindling.io.internal.Fields;
import kindling.nn.Layer;
import kindling.nn.Pass;
import kindling.tensor.Tensor;

public record Softplus(double beta, double threshold) implements Layer {
  public static final String TYPE = "softplus";

  public Softplus {
    LayerChecks.positive(TYPE, "beta", beta);
    LayerChecks.positive(TYPE, "threshold", threshold);
  }

  public static Softplus read(Fields json) {
    json.allowOnly("beta", "threshold");
    return new Softplus(json.number("beta"), json.number("threshold"));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    return x.softplus(beta, threshold);
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return new Description().add("beta", beta).add("threshold", threshold).toString();
  }
}
