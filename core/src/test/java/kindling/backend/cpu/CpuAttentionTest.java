package kindling.backend.cpu;

import static kindling.tensor.internal.TensorAccess.TENSORS;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.Device;
import kindling.Layout;
import kindling.backend.Draw;
import kindling.backend.Scope;
import kindling.tensor.Autograd;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.internal.DropoutMask;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Given factors for dropout make attention composed, which is what the kernels must agree with. */
class CpuAttentionTest {
  static IntStream seeds() {
    return IntStream.range(0, 60);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void resultsHaveTheBitsOfComposedAttentionAndGradientsItsValues(int seed) {
    Random random = new Random(31L * seed * seed);
    int most = seed % 10 == 0 ? 320 : 40;
    long[] weights = {2, 2, 1 + random.nextInt(most), seed == 0 ? 320 : 1 + random.nextInt(most)};
    int width = seed % 7 == 1 ? 32 : 1 + random.nextInt(most);
    Rng rng = Rng.of(seed);
    List<Tensor> operands =
        List.of(
            Tensor.randn(rng, 2, 2, weights[2], width).requireGrad(),
            Tensor.randn(rng, 2, 2, weights[3], width).requireGrad(),
            Tensor.randn(rng, 2, 2, weights[3], seed % 7 == 1 ? 64 : 1 + random.nextInt(most))
                .requireGrad());
    Tensor mask = seed % 3 == 0 ? Tensor.rand(rng, 2, 1, weights[2], weights[3]).gt(0.4) : null;
    Draw draw = TENSORS.draw(rng, Draw.Distribution.UNIFORM, Layout.of(weights));
    DropoutMask dropout =
        seed % 4 < 2 ? DropoutMask.of(draw, 0.3, Device.CPU, DType.F32, DType.F32, weights) : null;
    Tensor factors = dropout == null ? Tensor.ones(weights) : dropout.factors().get();
    boolean causal = seed % 2 == 0;

    List<Tensor> composed = results(operands, mask, causal, DropoutMask.given(factors));
    try (Scope ignored = Scope.open()) {
      // The working space comes from the pool, whose arrays may hold anything.
      for (long count = 8192; count < 1 << 20; count += count / 4) {
        Tensor unused = Tensor.full(new long[] {count}, Double.NaN);
      }
    }
    List<Tensor> tiled = results(operands, mask, causal, dropout);
    assertArrayEquals(composed.get(0).toFloatArray(), tiled.get(0).toFloatArray());
    for (int i = 1; i < composed.size(); i++) {
      double largest = Math.max(1, composed.get(i).abs().amax().item());
      assertArrayEquals(
          composed.get(i).toDoubleArray(), tiled.get(i).toDoubleArray(), 1e-5 * largest);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2})
  void aNanSpreadsAsInComposedAttentionEvenBehindACausalMask(int operand) {
    List<Tensor> x =
        IntStream.range(0, 3).mapToObj(i -> Tensor.randn(Rng.of(i), 1, 2, 40, 5)).toList();
    x.get(operand).select(1, 0).select(1, 20).narrow(1, 1, 1).fillInPlace(Double.NaN);
    List<Tensor> tracked = x.stream().map(Tensor::requireGrad).toList();
    List<Tensor> composed = results(tracked, null, true, DropoutMask.given(Tensor.ones(1)));
    List<Tensor> tiled = results(tracked, null, true, null);
    for (int i = 0; i < composed.size(); i++) {
      assertArrayEquals(composed.get(i).toFloatArray(), tiled.get(i).toFloatArray(), 1e-5f);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 7, 17, 32})
  void aNanInAMaskedKeyReachesOnlyWhatItDoesInComposedAttention(int steps) {
    List<Tensor> x =
        IntStream.range(0, 3)
            .mapToObj(i -> Tensor.randn(Rng.of(i), 1, 1, i == 0 ? steps : 9, 16))
            .toList();
    x.get(1).select(2, 8).fillInPlace(Double.NaN);
    Tensor mask = Tensor.ones(1, 1, 1, 9).cumsum(3).lt(9);
    List<Tensor> tracked = x.stream().map(Tensor::requireGrad).toList();
    List<Tensor> composed = results(tracked, mask, false, DropoutMask.given(Tensor.ones(1)));
    List<Tensor> tiled = results(tracked, mask, false, null);
    for (int i = 0; i < composed.size(); i++) {
      assertArrayEquals(composed.get(i).toFloatArray(), tiled.get(i).toFloatArray(), 1e-5f);
    }
  }

  private static List<Tensor> results(
      List<Tensor> x, @Nullable Tensor mask, boolean causal, @Nullable DropoutMask dropout) {
    Tensor y = TENSORS.attention(x.get(0), x.get(1), x.get(2), mask, causal, 0.2, dropout);
    List<Tensor> all = new ArrayList<>(List.of(y.detach()));
    all.addAll(Autograd.grad(y.mul(Tensor.randn(Rng.of(1), y.shape())).sum(), x));
    return all;
  }
}
