package kindling.nn;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import kindling.tensor.Tensor;

record Sequential(List<Layer> layers) implements Layer {
  static final String TYPE = "sequential";

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    Tensor y = x;
    for (int i = 0; i < layers.size(); i++) {
      y = pass.forward(Integer.toString(i), y);
    }
    return y;
  }

  @Override
  public Map<String, Layer> children() {
    Map<String, Layer> children = new LinkedHashMap<>();
    layers.forEach(layer -> children.put(Integer.toString(children.size()), layer));
    return children;
  }

  @Override
  public Optional<String> type() {
    return Optional.of(TYPE);
  }
}
