package kindling.pretrained.internal.architectures;

import com.google.gson.JsonObject;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import kindling.nn.Layer;
import kindling.nn.Network;
import kindling.nn.Pass;
import kindling.nn.internal.layers.AmendedLayer;
import kindling.nn.internal.layers.LayerAccess;
import kindling.tensor.Tensor;

/**
 * A pretrained model without its head. Its constructor declares the children, and its description
 * is the model's settings.
 */
public abstract class Backbone implements Layer {
  private static final long serialVersionUID = 1;

  static final String TYPE = "kindling.pretrained";

  final ModelConfig config;
  final boolean pooled;
  private final LinkedHashMap<String, Layer> children = new LinkedHashMap<>();

  Backbone(ModelConfig config, boolean pooled) {
    this.config = config;
    this.pooled = pooled;
  }

  /** The body among a network's outermost layers, with its name. */
  public static Optional<Map.Entry<String, Backbone>> in(Network network) {
    return in(network.layer());
  }

  public static Optional<Map.Entry<String, Backbone>> in(Layer root) {
    return root.children().entrySet().stream()
        .filter(child -> AmendedLayer.baseOf(child.getValue()) instanceof Backbone)
        .map(child -> Map.entry(child.getKey(), (Backbone) AmendedLayer.baseOf(child.getValue())))
        .findFirst();
  }

  public ModelConfig config() {
    return config;
  }

  /** Whether files hold a weight of this name as {@code [in, out]}. */
  public boolean isStoredTransposed(String weight) {
    return false;
  }

  /** The name in files of a weight that has this one in the network. */
  public String storedName(String weight) {
    return weight;
  }

  /** Runs the blocks in turn. A fit may recompute each, and scoring frees what each has used. */
  static Tensor blocks(Pass pass, Tensor x, int count, BiFunction<Integer, Tensor, Tensor> block) {
    return LayerAccess.LAYERS.chain(
        pass, x, count, (i, y) -> pass.recomputed(y, given -> block.apply(i, given)));
  }

  /** Runs a child, and then the activation that a setting names. */
  final Tensor activated(Pass pass, String child, Tensor x, String setting, String fallback) {
    return LayerAccess.LAYERS.linear(pass, child, x, config.activation(setting, fallback));
  }

  final void add(String name, Layer child) {
    children.put(name, child);
  }

  @Override
  public final Map<String, Layer> children() {
    return Collections.unmodifiableMap(children);
  }

  @Override
  public final Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public final String description() {
    JsonObject files = new JsonObject();
    config.files().forEach(files::addProperty);
    JsonObject json = new JsonObject();
    json.add("files", files);
    json.addProperty("pooled", pooled);
    return json.toString();
  }

  @Override
  public final String toString() {
    return config.type();
  }
}
