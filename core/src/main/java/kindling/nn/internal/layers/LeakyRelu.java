package kindling.nn.internal.layers;

import java.util.Optional;
import kindling.KindlingException;
import kindling.io.internal.Fields;
import kindling.nn.Layer;
import kindling.nn.Pass;
import kindling.tensor.Tensor;

public record LeakyRelu(double negativeSlope) implements Layer {
  public static final String TYPE = "leakyRelu";

  public LeakyRelu {
    if (!Double.isFinite(negativeSlope)) {
      throw new KindlingException(TYPE + ": negativeSlope must be finite, not " + negativeSlope);
    }
  }

  public static LeakyRelu read(Fields json) {
    json.allowOnly("negativeSlope");
    return new LeakyRelu(json.number("negativeSlope"));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    return x.leakyRelu(negativeSlope);
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return new Description().add("negativeSlope", negativeSlope).toString();
  }
}
