package kindling.nn.internal.layers;

import com.google.gson.JsonObject;
import java.util.Map;
import java.util.Optional;
import kindling.KindlingException;
import kindling.io.internal.Fields;
import kindling.nn.Layer;
import kindling.nn.Pass;
import kindling.nn.internal.Names;
import kindling.tensor.Tensor;

/** Returns one of the network's named inputs, and ignores the previous layer's output. */
public record Input(String name) implements Layer {
  static final String TYPE = "input";

  public Input {
    if (!Names.isInput(name)) {
      throw new KindlingException(
          "input: layers do not see \"" + name + "\", which is for the loss; use another name");
    }
  }

  static Input read(Fields settings, Map<String, Layer> children) {
    settings.allowOnly("name");
    return new Input(settings.string("name"));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    return pass.input(name);
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    JsonObject json = new JsonObject();
    json.addProperty("name", name);
    return json.toString();
  }
}
