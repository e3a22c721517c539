package kindling.nn.internal.layers;

import java.util.List;
import java.util.Optional;
import kindling.io.internal.Fields;
import kindling.nn.Init;
import kindling.nn.Layer;
import kindling.nn.Parameter;
import kindling.nn.Pass;
import kindling.tensor.Tensor;

/** The cross layers of DCN v2 (Wang and others, 2021), with their weights stacked. */
public record CrossNetwork(long width, long layers) implements Layer {
  public static final String TYPE = "crossNetwork";

  public CrossNetwork {
    LayerChecks.size(TYPE, "width", width);
    LayerChecks.size(TYPE, "layers", layers);
  }

  public static CrossNetwork read(Fields json) {
    json.allowOnly("width", "layers");
    return new CrossNetwork(json.integer("width"), json.integer("layers"));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    if (x.dim() != 2 || x.size(1) != width) {
      throw LayerChecks.mismatch(TYPE, "[rows, " + width + "]", x);
    }
    Tensor weight = pass.parameter("weight");
    Tensor bias = pass.parameter("bias");
    Tensor first = x.to(weight.dtype());
    Tensor crossed = first;
    for (long i = 0; i < layers; i++) {
      crossed = first.mul(crossed.linear(weight.select(0, i), bias.select(0, i))).add(crossed);
    }
    return crossed;
  }

  @Override
  public List<Parameter> parameters() {
    return List.of(
        Parameter.of("weight", Inits.withinInverseRoot(width), layers, width, width),
        Parameter.of("bias", Init.zeros(), layers, width));
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return new Description().add("width", width).add("layers", layers).toString();
  }
}
