package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import kindling.KindlingException;

/**
 * The kinds of layer that {@link Network#load(java.nio.file.Path, LayerTypes)} may build: the
 * built-in ones, those that jars declare with a {@link LayerProvider}, and those that you add here
 * under the names that their {@link Layer#typeName} gives.
 *
 * <pre>{@code
 * LayerTypes types =
 *     LayerTypes.builtIn().plus("skip", (json, children) -> new Skip(children.get("body")));
 * Network net = Network.load(folder, types);
 * }</pre>
 *
 * <p>A saved model marks which layers are yours, so your names never clash with those of built-in
 * layers, present or future.
 */
public final class LayerTypes {
  private static final LayerTypes BUILT_IN = new LayerTypes(Map.of());

  /** Builds a layer again from what was saved of it. */
  @FunctionalInterface
  public interface Factory {
    /**
     * A layer with the same parameters and children as the saved one.
     *
     * @param description the JSON object that {@link Layer#description} gave
     * @param children the layer's {@link Layer#children children}, built already, in their order
     */
    Layer create(String description, Map<String, Layer> children);
  }

  private final Map<String, Factory> custom;

  private LayerTypes(Map<String, Factory> custom) {
    this.custom = custom;
  }

  Optional<Factory> find(String type) {
    return Optional.ofNullable(custom.get(type));
  }

  /** The layers of {@link Layers}, and the types that jars declare. */
  public static LayerTypes builtIn() {
    return BUILT_IN;
  }

  /** A copy that also builds your layers of this type, in place of any that a jar declares. */
  @CheckReturnValue
  public LayerTypes plus(String type, Factory factory) {
    Map<String, Factory> wider = new TreeMap<>(custom);
    if (wider.put(type, factory) != null) {
      throw new KindlingException("the layer type \"" + type + "\" has a factory already");
    }
    return new LayerTypes(wider);
  }
}
