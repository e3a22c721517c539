package kindling.nn.internal.graph;

import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import kindling.nn.Layer;
import kindling.nn.NamedTensors;
import kindling.nn.internal.layers.Concat;
import kindling.nn.internal.layers.Container;
import kindling.nn.internal.layers.Dropout;
import kindling.nn.internal.layers.Input;
import kindling.nn.internal.layers.Reshape;
import kindling.nn.internal.layers.Residual;
import kindling.nn.internal.layers.Stateless;
import kindling.nn.internal.layers.Transpose;

/**
 * Says of a tensor inside a network which inputs it holds, as long as no layer has computed with
 * them. A part of the network that starts there must standardize them as the network does.
 *
 * @param names none once a layer has computed
 * @param inOrder whether the tensor is one input as it came, at most flattened
 */
record ArrangedInputs(Set<String> names, boolean inOrder) {
  static final ArrangedInputs FEATURES = new ArrangedInputs(Set.of(NamedTensors.FEATURES), true);
  private static final ArrangedInputs COMPUTED = new ArrangedInputs(Set.of(), false);

  /** What a child gets, if its parent gets this. */
  ArrangedInputs into(Layer parent, String child) {
    if (!(parent instanceof Container container) || getsSum(parent, child)) {
      return COMPUTED;
    }
    ArrangedInputs last = this;
    for (Map.Entry<String, Layer> each : container.children().entrySet()) {
      ArrangedInputs given = container.feeds(each.getKey()) ? this : last;
      if (each.getKey().equals(child)) {
        return given;
      }
      last = given.through(each.getValue());
    }
    return last;
  }

  private static boolean getsSum(Layer parent, String child) {
    return parent instanceof Residual residual
        && residual.after() != null
        && residual.after().name().equals(child);
  }

  private ArrangedInputs through(Layer layer) {
    if (layer instanceof Input input) {
      return new ArrangedInputs(Set.of(input.name()), true);
    }
    if (layer == Stateless.IDENTITY || layer == Stateless.FLATTEN || layer instanceof Dropout) {
      return this;
    }
    if (layer instanceof Reshape || layer instanceof Transpose) {
      return new ArrangedInputs(names, false);
    }
    if (layer instanceof Concat concat) {
      Set<String> joined = new HashSet<>();
      for (Layer branch : concat.children().values()) {
        Set<String> ofBranch = through(branch).names;
        if (ofBranch.isEmpty()) {
          return COMPUTED;
        }
        joined.addAll(ofBranch);
      }
      return new ArrangedInputs(joined, false);
    }
    // No child has an empty name, so this gives the last child's output.
    return layer instanceof Residual ? COMPUTED : into(layer, "");
  }
}
