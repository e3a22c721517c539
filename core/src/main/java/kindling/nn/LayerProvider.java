package kindling.nn;

/**
 * Declares a layer type of your own, so that models, stages and descriptions that have it load
 * wherever its jar is. Implement it in a public class with a public constructor that takes nothing,
 * and name that class in the jar's {@code META-INF/services/kindling.nn.LayerProvider}.
 */
public interface LayerProvider extends LayerTypes.Factory {
  /** The {@link Layer#typeName} of the layers that it builds. */
  String typeName();
}
