package kindling.nn;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import kindling.KindlingException;
import kindling.io.internal.Fields;

/** How each built-in layer is built from its description. Saved models depend on these names. */
final class BuiltInTypes {
  record Type(
      Class<? extends Layer> implementation, BiFunction<Fields, Map<String, Layer>, Layer> build) {}

  private static final Map<String, Type> TYPES = new TreeMap<>();

  static {
    TYPES.put(Linear.TYPE, new Type(Linear.class, (settings, children) -> linear(settings)));
    TYPES.put(Sequential.TYPE, new Type(Sequential.class, BuiltInTypes::sequential));
    for (Stateless layer : Stateless.values()) {
      TYPES.put(
          layer.type().orElseThrow(),
          new Type(
              Stateless.class,
              (settings, children) -> {
                settings.allowOnly();
                return layer;
              }));
    }
  }

  private BuiltInTypes() {}

  static Set<String> names() {
    return TYPES.keySet();
  }

  static Optional<Type> find(String name) {
    return Optional.ofNullable(TYPES.get(name));
  }

  /** False for a user's layer, even one that goes by a built-in name. */
  static boolean includes(Layer layer) {
    return layer
        .type()
        .flatMap(BuiltInTypes::find)
        .filter(type -> type.implementation().isInstance(layer))
        .isPresent();
  }

  private static Layer linear(Fields settings) {
    settings.allowOnly("inFeatures", "outFeatures", "bias");
    return new Linear(
        settings.integer("inFeatures"), settings.integer("outFeatures"), settings.flag("bias"));
  }

  private static Layer sequential(Fields settings, Map<String, Layer> children) {
    settings.allowOnly();
    List<Layer> layers = new ArrayList<>();
    for (int i = 0; i < children.size(); i++) {
      Layer layer = children.get(Integer.toString(i));
      if (layer == null) {
        throw new KindlingException(
            "its children must be named 0, 1, and so on, and \"" + i + "\" is missing");
      }
      layers.add(layer);
    }
    return new Sequential(List.copyOf(layers));
  }
}
