package kindling.nn.internal.layers;

import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import kindling.KindlingException;
import kindling.io.internal.Fields;
import kindling.nn.Layer;
import kindling.nn.Pass;
import kindling.tensor.Tensor;

/**
 * A layer with a name. A built-in container unwraps it and uses the name in place of an index, so
 * it runs, and is saved, only as the child of some other layer.
 */
public record Named(String name, Layer layer) implements Container {
  public static final String TYPE = "named";

  private static final Pattern WELL_FORMED = Pattern.compile("[\\p{L}\\p{N}_-]+");

  public Named {
    if (!WELL_FORMED.matcher(name).matches()) {
      throw new KindlingException(
          "named: \""
              + Fields.brief(name)
              + "\" is not a layer's name, which has only letters, digits, \"_\" and \"-\";"
              + " nest names to get dots");
    }
  }

  /** The layer under its own name if it has one, and otherwise under {@code fallback}. */
  static Named orElse(Layer layer, String fallback) {
    return layer instanceof Named named ? named : new Named(fallback, layer);
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    return pass.forward(name, x);
  }

  @Override
  public Map<String, Layer> children() {
    return Map.of(name, layer);
  }

  @Override
  public boolean feeds(String child) {
    return true;
  }

  @Override
  public Named with(String child, Layer replacement) {
    return child.equals(name) ? orElse(replacement, name) : this;
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }
}
