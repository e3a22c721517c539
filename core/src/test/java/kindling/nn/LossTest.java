package kindling.nn;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.List;
import kindling.DType;
import kindling.ShapeException;
import kindling.tensor.Autograd;
import kindling.tensor.GradOptions;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LossTest {
  @Test
  void crossEntropyIsTheNegativeLogOfTheLabelsShare() {
    Tensor logits = Tensor.of(new float[] {0, 0, 1000, 0, 0, (float) Math.log(3)}, 3, 2);
    Tensor losses = Loss.crossEntropy().perExample(logits, Tensor.of(new double[] {0, 1, 1}));
    assertArrayEquals(
        new double[] {Math.log(2), 1000, -Math.log(0.75)}, losses.toDoubleArray(), 1e-6);
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 10, 37, 3000})
  void theFusedKernelMatchesTheComposition(long classes) {
    Rng rng = Rng.of(classes);
    Tensor base = Tensor.randn(rng, classes, 300).mul(4).requireGrad();
    Tensor labels = Tensor.rand(rng, 300).mul(classes).to(DType.I64);
    Tensor upstream = Tensor.randn(rng, 300);
    Tensor fused = Loss.crossEntropy().perExample(base.t(), labels);
    Tensor composed = CrossEntropy.composed(base.t(), labels);
    assertArrayEquals(composed.toFloatArray(), fused.toFloatArray(), 1e-5f);
    assertArrayEquals(
        Autograd.grad(composed.mul(upstream).sum(), base).toFloatArray(),
        Autograd.grad(fused.mul(upstream).sum(), base).toFloatArray(),
        1e-5f);
  }

  @Test
  void theFusedKernelHasASecondDerivative() {
    Tensor logits = Tensor.zeros(1, 2).requireGrad();
    Tensor loss = Loss.crossEntropy().mean(logits, Tensor.of(new long[] {0}));
    Tensor slope =
        Autograd.grad(loss, List.of(logits), GradOptions.defaults().createGraph(true)).get(0);
    assertArrayEquals(
        new float[] {0.25f, -0.25f},
        Autograd.grad(slope.select(1, 0), logits).toFloatArray(),
        1e-6f);
  }

  @Test
  void mseNeverBroadcastsRowsAgainstRows() {
    Tensor output = Tensor.of(new float[] {1, 2}, 2, 1);
    assertArrayEquals(
        new float[] {0, 9},
        Loss.mse().perExample(output, Tensor.of(new double[] {1, 5})).toFloatArray());
    assertThrows(
        ShapeException.class, () -> Loss.mse().perExample(Tensor.zeros(2, 2), Tensor.zeros(2)));
  }
}
