package kindling.nn;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import kindling.tensor.Tensor;

/**
 * A step of a network. A layer holds no weights and no state that a call changes: it declares its
 * parameters, and finds them, with everything else it needs, in the {@link Pass}. One instance can
 * therefore run on many threads and executors at once, and at each place in a network it gets
 * weights of its own. It must not write to its input.
 *
 * <p>The first dimension of every input and output counts the examples.
 */
@FunctionalInterface
public interface Layer extends Serializable {
  Tensor forward(Pass pass, Tensor x);

  /** This layer's own parameters and running statistics, without its children's. */
  default List<Parameter> parameters() {
    return List.of();
  }

  /**
   * The layers that this one runs through {@link Pass#forward}, by name. A child's name and a dot
   * come before its parameters' names, as in {@code 0.weight}.
   */
  default Map<String, Layer> children() {
    return Map.of();
  }

  /**
   * Whether, in training, a row's output depends on the other rows of its shard, as in batch norm.
   * A trainer then chooses a shard count that does not depend on the cluster.
   */
  default boolean couplesRows() {
    return false;
  }

  /**
   * The stable name under which this kind of layer is saved, and found again through a {@link
   * LayerProvider} or {@link LayerTypes}. A layer without one can be trained but not saved.
   */
  default Optional<String> typeName() {
    return Optional.empty();
  }

  /**
   * A JSON object with what it takes to build this layer again, apart from children and weights.
   */
  default String description() {
    return "{}";
  }
}
