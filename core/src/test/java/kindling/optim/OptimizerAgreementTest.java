package kindling.optim;

import static java.util.Map.entry;
import static kindling.fixtures.Expectations.shipped;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import kindling.DType;
import kindling.Device;
import kindling.fixtures.Answers;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Each variant of each rule. The answers are PyTorch's, from make_objective_fixtures.py. */
class OptimizerAgreementTest {
  private static final int STEPS = 20;
  private static final Answers ANSWERS =
      Answers.read(OptimizerAgreementTest.class, "optimizers.json");
  private static final Sgd SGD = Optimizer.sgd(0.1);
  private static final Adam ADAM_W = Optimizer.adamW(0.1);
  private static final RmsProp RMS = Optimizer.rmsProp(0.01);
  private static final Map<String, Optimizer> OPTIMIZERS =
      Map.ofEntries(
          entry("sgd", SGD),
          entry("sgd decay", SGD.weightDecay(0.1).dampening(0.5)),
          entry("sgd momentum", SGD.momentum(0.9)),
          entry("sgd dampening", SGD.momentum(0.8).dampening(0.3).weightDecay(0.1)),
          entry("sgd nesterov", SGD.nesterov(true).momentum(0.8).weightDecay(0.1)),
          entry("adam", Optimizer.adam(0.1)),
          entry(
              "adam everything",
              Optimizer.adam(0.1).betas(0.8, 0.9).epsilon(1e-3).weightDecay(0.1)),
          entry("adamW", ADAM_W),
          entry(
              "adamW groups",
              ADAM_W.weightDecay(0.2).group(ADAM_W.learningRate(0.3).weightDecay(0), "*.bias")),
          entry("adagrad", Optimizer.adagrad(0.1)),
          entry("adagrad everything", Optimizer.adagrad(0.1).epsilon(1e-3).weightDecay(0.1)),
          entry("rmsProp", RMS),
          entry("rmsProp momentum", RMS.momentum(0.8)),
          entry("rmsProp centered", RMS.centered(true)),
          entry(
              "rmsProp everything",
              RMS.alpha(0.9).epsilon(1e-3).momentum(0.8).centered(true).weightDecay(0.1)));
  private static final Map<String, Schedule> SCHEDULES =
      Map.of("steady", Schedule.constant(), "cycled", Schedule.oneCycle());

  static Set<String> names() {
    return ANSWERS.names();
  }

  private static Map<String, Tensor> weights(DType dtype) {
    return Map.of(
        "0.weight", Tensor.of(new double[] {1, -2, 0.5}).to(dtype),
        "0.bias", Tensor.of(new double[] {0.25, 3}).to(dtype));
  }

  private static double[] values(Map<String, Tensor> weights) {
    return Tensor.cat(List.of(weights.get("0.weight"), weights.get("0.bias"))).toDoubleArray();
  }

  /** The bias has no gradient in every third step. */
  private static void train(
      OptimizerState state, Schedule schedule, Map<String, Tensor> weights, int from, int to) {
    for (int step = from; step < to; step++) {
      Map<String, Tensor> doubled = new HashMap<>();
      for (String name : step % 3 == 0 ? Set.of("0.weight") : weights.keySet()) {
        Tensor weight = weights.get(name);
        Tensor wave = Tensor.on(Device.CPU, weight.dtype()).arange(weight.numel()).add(step).sin();
        doubled.put(name, weight.add(wave.mul(2)));
      }
      state.follow(schedule, Schedule.Position.of(step, STEPS));
      state.step(doubled, 0.5);
    }
  }

  @ParameterizedTest
  @MethodSource("names")
  void twentyStepsEndWherePyTorchsDo(String name) {
    SCHEDULES.forEach(
        (pace, schedule) -> {
          for (DType dtype : List.of(DType.F32, DType.F64)) {
            Map<String, Tensor> weights = weights(dtype);
            train(shipped(OPTIMIZERS.get(name)).start(weights), schedule, weights, 0, STEPS);
            assertArrayEquals(
                ANSWERS.get(name).numbers(pace),
                values(weights),
                dtype == DType.F32 ? 5e-6 : 1e-13,
                pace);
          }
        });
  }

  @ParameterizedTest
  @MethodSource("names")
  void aRestoredRunContinuesToTheSameBits(String name) {
    Optimizer optimizer = OPTIMIZERS.get(name);
    for (Schedule schedule : SCHEDULES.values()) {
      for (int pause : new int[] {0, 1, 7}) {
        Map<String, Tensor> unbroken = weights(DType.F32);
        OptimizerState first = optimizer.start(unbroken);
        train(first, schedule, unbroken, 0, pause);
        Map<String, Tensor> resumed = weights(DType.F32);
        resumed.forEach((key, weight) -> weight.copyInPlace(unbroken.get(key)));
        OptimizerState second = optimizer.start(resumed);
        second.restore(first.tensors());
        train(first, schedule, unbroken, pause, STEPS);
        train(second, schedule, resumed, pause, STEPS);
        assertArrayEquals(values(unbroken), values(resumed));
        assertEquals(13, second.tensors().get("0.bias/step").item());
      }
    }
  }

  @ParameterizedTest
  @MethodSource("names")
  void theFusedStepGivesTheComposedOnesBits(String name) {
    Tensor fused = Tensor.randn(Rng.of(1), 151, 233);
    Tensor composed = fused.t().contiguous().t();
    OptimizerState state = OPTIMIZERS.get(name).start(Map.of("0.bias", fused, "1.bias", composed));
    for (int step = 0; step < 3; step++) {
      Tensor gradient = Tensor.randn(Rng.of(step), 151, 233);
      state.step(Map.of("0.bias", gradient, "1.bias", gradient), 0.3);
    }
    assertArrayEquals(composed.toFloatArray(), fused.toFloatArray());
  }
}
