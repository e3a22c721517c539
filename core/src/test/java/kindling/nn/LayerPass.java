package kindling.nn;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Plan;
import kindling.tensor.Autograd;
import kindling.tensor.Tensor;

/** One forward and backward pass through a network, outside a trainer. */
public final class LayerPass {
  private LayerPass() {}

  static Map<String, Tensor> state(Network network) {
    Map<String, Tensor> all = new TreeMap<>(network.parameters());
    all.putAll(network.statistics());
    return all;
  }

  static Plan.Mode mode(boolean training) {
    return new Plan.Mode(training, 7, 0);
  }

  /** With an upstream gradient that is uneven, and the same on every device. */
  public static Map<String, Tensor> of(Network network, NamedTensors inputs, boolean training) {
    return of(
        network,
        inputs,
        training,
        out ->
            Tensor.arange(out.numel()).mul(7).remainder(11).affine(0.25, -1.125).view(out.shape()));
  }

  /**
   * The {@code output}, the gradients {@code by/NAME} and the statistics {@code next/NAME}, with
   * the leading {@code 0.} left out of names.
   */
  static Map<String, Tensor> of(
      Network network, NamedTensors inputs, boolean training, UnaryOperator<Tensor> upstream) {
    Plan plan = NetworkAccess.NETWORKS.plan(network);
    List<String> names = plan.slots().stream().map(slot -> slot.name().substring(2)).toList();
    List<Tensor> values =
        NetworkAccess.NETWORKS.values(network).stream().map(Tensor::detach).toList();
    Map<String, Tensor> leaves = new LinkedHashMap<>();
    for (int slot = 0; slot < values.size(); slot++) {
      if (!plan.slots().get(slot).statistic()) {
        leaves.put(names.get(slot), values.get(slot).requireGrad());
      }
    }
    Tensor x = inputs.get(NamedTensors.FEATURES).detach();
    if (x.dtype().isFloatingPoint()) {
      x = x.to(network.dtype()).requireGrad();
      leaves.put(NamedTensors.FEATURES, x);
    }
    Plan.Result result = plan.forward(values, withFeatures(inputs, x), mode(training));
    Tensor out = result.output();
    Tensor total = out.mul(upstream.apply(out).to(out.dtype()).to(out.device())).sum();
    List<Tensor> gradients = Autograd.grad(total, List.copyOf(leaves.values()));
    Map<String, Tensor> found = new TreeMap<>(Map.of("output", out.detach()));
    int next = 0;
    for (String leaf : leaves.keySet()) {
      found.put("by/" + leaf, gradients.get(next++));
    }
    result.proposals().forEach((slot, value) -> found.put("next/" + names.get(slot), value));
    return found;
  }

  static NamedTensors withFeatures(NamedTensors inputs, Tensor features) {
    return replaced(inputs, NamedTensors.FEATURES, features);
  }

  static NamedTensors replaced(NamedTensors inputs, String name, Tensor tensor) {
    Map<String, Tensor> all = new LinkedHashMap<>(inputs.asMap());
    all.put(name, tensor);
    return NamedTensors.of(all);
  }
}
