package kindling.optim;

import static kindling.fixtures.Expectations.refused;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import kindling.DType;
import kindling.backend.Scope;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;

class OptimizerTest {
  private static final Sgd SGD = Optimizer.sgd(1);

  private static Map<String, Tensor> ones(String... names) {
    Map<String, Tensor> tensors = new TreeMap<>();
    Stream.of(names).forEach(name -> tensors.put(name, Tensor.ones(1)));
    return tensors;
  }

  @Test
  void aRefusedStepChangesNothing() {
    Tensor weight = Tensor.ones(2).requireGrad();
    OptimizerState state = Optimizer.sgd(0.25).start(Map.of("a", weight, "b", Tensor.ones(2)));
    Tensor stale;
    try (Scope ignored = Scope.open()) {
      stale = Tensor.ones(2).mul(2);
    }
    Map.of("and its gradient [3]", Tensor.ones(3), "call keep()", stale)
        .forEach(
            (words, bad) ->
                refused(
                    words, () -> state.step(new TreeMap<>(Map.of("a", Tensor.ones(2), "b", bad)))));
    refused("scale", () -> state.step(Map.of("a", Tensor.ones(2)), Double.NaN));
    refused("factor at step 3", () -> state.follow(at -> -1, Schedule.Position.of(3, 9)));
    state.step(Map.of("a", Tensor.of(new float[] {1, -2})));
    assertArrayEquals(new float[] {0.75f, 1.5f}, weight.toFloatArray());
    assertEquals(1, state.tensors().get("a/step").item());
  }

  @Test
  void aGradientMayBeAViewOfItsWeight() {
    Tensor weight = Tensor.of(new float[] {1, 2, 3, 4}, 2, 2);
    SGD.start(Map.of("w", weight)).step(Map.of("w", weight.t()));
    assertArrayEquals(new float[] {0, -1, 1, 0}, weight.toFloatArray());
  }

  @Test
  void halfPrecisionWeightsKeepTheirStateInF32() {
    Tensor weight = Tensor.ones(1).to(DType.F16);
    Optimizer.adam(0.5).start(Map.of("w", weight)).step(Map.of("w", weight.mul(1e-4)));
    assertEquals(0.5, weight.item(), 1e-3);
  }

  @Test
  void aParameterTakesTheFirstGroupThatNamesItAndTheScheduleScalesAll() {
    String[] names = {"1.bias", "1.weight", "10.weight", "a.0.norm.weight", "a.1.weight", "b.bias"};
    Map<String, Tensor> weights = ones(names);
    OptimizerState state =
        SGD.group(SGD.learningRate(2), "*.bias", "a.*.norm")
            .group(SGD.learningRate(4), "1", "a.1.weight")
            .start(weights);
    state.follow(at -> 0.5, Schedule.Position.of(0, 1));
    state.step(ones(names));
    assertEquals(0.5, state.learningRate());
    assertArrayEquals(
        new double[] {1, 2, 0.5, 1, 2, 1},
        Stream.of(names).mapToDouble(name -> 1 - weights.get(name).item()).toArray());
  }

  @Test
  void aGroupThatGetsNothingIsRefusedUnlessItsParametersAreFrozen() {
    Optimizer grouped = SGD.group(SGD, "head");
    refused("no layer or parameter \"head\"", () -> grouped.start(ones("header.weight")));
    refused("earlier group", () -> grouped.group(SGD, "head.bias").start(ones("head.bias")));
    OptimizerState state = grouped.start(ones("body.weight"), Set.of("head.weight"));
    assertEquals(Set.of("body.weight/step"), state.tensors().keySet());
    refused("is frozen", () -> state.step(ones("head.weight")));
  }

  @Test
  void stateFromAnotherRuleOrShapeIsRefusedWhole() {
    OptimizerState adam = Optimizer.adam(1).start(ones("a", "b"));
    adam.step(ones("a", "b"));
    OptimizerState other =
        Optimizer.adam(1).start(new TreeMap<>(Map.of("a", Tensor.ones(1), "b", Tensor.ones(2))));
    refused("\"b/exp_avg\" is [1], and must be [2]", () -> other.restore(adam.tensors()));
    assertEquals(0, other.tensors().get("a/exp_avg").item());
    refused("has \"a/exp_avg\"", () -> SGD.start(ones("a", "b")).restore(adam.tensors()));
    refused(
        "lacks \"a/square_avg\"",
        () -> Optimizer.rmsProp(1).start(ones("a")).restore(adam.tensors()));
    Map<String, Tensor> negative = new HashMap<>(adam.tensors());
    negative.put("a/step", Tensor.scalar(-1));
    refused("a/step", () -> adam.restore(negative));
  }

  @Test
  void theStateOfAParameterThatIsNowFrozenIsPassedOver() {
    OptimizerState all = SGD.momentum(0.5).start(ones("a", "b"));
    all.step(ones("a", "b"), 3);
    OptimizerState some = SGD.momentum(0.5).start(ones("a"), Set.of("b"));
    some.restore(all.tensors());
    assertEquals(3, some.tensors().get("a/momentum_buffer").item());
  }

  @Test
  void aBadSettingIsRefused() {
    refused("learning rate", () -> Optimizer.rmsProp(-1));
    refused("momentum", () -> SGD.momentum(1));
    refused("no dampening", () -> SGD.dampening(0.1).nesterov(true));
    refused("needs a momentum", () -> SGD.nesterov(true).start(ones("a")));
    refused("adamW: the weight decay", () -> Optimizer.adamW(1).weightDecay(Double.NaN));
    refused("epsilon", () -> Optimizer.adam(1).epsilon(1e-60));
    refused("at least one", () -> SGD.group(SGD));
    refused("groups of their own", () -> SGD.group(SGD.group(SGD, "a"), "b"));
    refused("expanded view", () -> SGD.start(Map.of("a", Tensor.ones(1).expand(3))));
  }

  /** Checkpoints store these texts. */
  @Test
  void eachOptimizerSaysAllItsSettings() {
    assertEquals(
        List.of(
            "adam(0.1, betas 0.9 and 0.999, epsilon 1.0E-8, weight decay 0.0)",
            "rmsProp(0.1, alpha 0.99, epsilon 1.0E-8, momentum 0.0, centered false, weight decay 0.0)",
            "adamW(0.1, betas 0.9 and 0.999, epsilon 1.0E-8, weight decay 0.01), "
                + "sgd(1.0, momentum 0.0, dampening 0.0, nesterov false, weight decay 0.0) for [a, *.b]"),
        Stream.of(
                Optimizer.adam(0.1),
                Optimizer.rmsProp(0.1),
                Optimizer.adamW(0.1).group(SGD, "a", "*.b"))
            .map(String::valueOf)
            .toList());
  }
}
