package kindling.nn.internal.format;

import java.util.Map;
import java.util.Optional;
import kindling.nn.Layer;
import kindling.nn.LayerTypes;
import kindling.nn.Pass;
import kindling.tensor.Tensor;

/** Finds the factory for a user's layer type. Where it has none, a jar must declare the type. */
@FunctionalInterface
public interface CustomTypes {
  CustomTypes NONE = type -> Optional.empty();

  /** For reading a network's structure without the classes of its custom layers. */
  CustomTypes PLACEHOLDERS =
      type -> Optional.of((description, children) -> new Placeholder(children));

  Optional<LayerTypes.Factory> find(String type);

  /** Stands for a custom layer, and has only its children. */
  record Placeholder(@Override Map<String, Layer> children) implements Layer {
    @Override
    public Tensor forward(Pass pass, Tensor x) {
      throw new IllegalStateException("an outline of a network cannot run");
    }
  }
}
