package kindling.optim;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.Map;
import java.util.TreeMap;
import kindling.DType;
import kindling.ShapeException;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class OptimizerTest {
  @ParameterizedTest
  @EnumSource(
      value = DType.class,
      names = {"F32", "F64"})
  void adamFollowsItsPaper(DType dtype) {
    Rng rng = Rng.of(1);
    Tensor weight = Tensor.randn(rng, 37).to(dtype);
    double[] expected = weight.toDoubleArray();
    double[] mean = new double[37];
    double[] square = new double[37];
    OptimizerState state =
        Optimizer.adam(0.01).betas(0.8, 0.99).epsilon(1e-3).start(Map.of("w", weight));
    for (int step = 1; step <= 20; step++) {
      Tensor gradient = Tensor.randn(rng, 37).to(dtype);
      state.step(Map.of("w", gradient), 0.5);
      double[] g = gradient.mul(0.5).toDoubleArray();
      for (int i = 0; i < g.length; i++) {
        mean[i] = 0.8 * mean[i] + 0.2 * g[i];
        square[i] = 0.99 * square[i] + 0.01 * g[i] * g[i];
        expected[i] -=
            0.01
                * mean[i]
                / (1 - Math.pow(0.8, step))
                / (Math.sqrt(square[i] / (1 - Math.pow(0.99, step))) + 1e-3);
      }
    }
    assertArrayEquals(expected, weight.toDoubleArray(), dtype == DType.F32 ? 2e-6 : 1e-13);
  }

  @Test
  void theFusedAdamStepGivesTheComposedOnesBits() {
    Tensor fused = Tensor.randn(Rng.of(1), 300, 300);
    Tensor composed = fused.t().contiguous().t();
    OptimizerState state = Optimizer.adam(0.01).start(Map.of("fused", fused, "composed", composed));
    for (int step = 0; step < 3; step++) {
      Tensor gradient = Tensor.randn(Rng.of(step), 300, 300);
      state.step(Map.of("fused", gradient, "composed", gradient), 0.3);
    }
    assertArrayEquals(composed.toFloatArray(), fused.toFloatArray());
  }

  @Test
  void aRefusedStepChangesNothing() {
    Tensor weight = Tensor.ones(2).requireGrad();
    OptimizerState state = Optimizer.sgd(0.25).start(Map.of("a", weight, "b", Tensor.ones(2)));
    assertThrows(
        ShapeException.class,
        () -> state.step(new TreeMap<>(Map.of("a", Tensor.ones(2), "b", Tensor.ones(3)))));
    state.step(Map.of("a", Tensor.of(new float[] {1, -2})));
    assertArrayEquals(new float[] {0.75f, 1.5f}, weight.toFloatArray());
  }
}
