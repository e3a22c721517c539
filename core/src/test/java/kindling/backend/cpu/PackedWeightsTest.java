package kindling.backend.cpu;

import static kindling.tensor.internal.TensorAccess.TENSORS;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import kindling.backend.Strided;
import kindling.backend.Unary;
import kindling.tensor.Autograd;
import kindling.tensor.Conv;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.internal.FixedWeights;
import kindling.tensor.internal.LinearEpilogue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class PackedWeightsTest {
  private final Strided weight = TENSORS.data(Tensor.ones(200));
  private final AtomicInteger packs = new AtomicInteger();

  private float[] packed(Strided of) {
    try (Dense<float[]> copy =
        PackedWeights.pack(
            of,
            "a form",
            200,
            4,
            (part, out) -> {
              packs.incrementAndGet();
              out[part] = part + 1;
            })) {
      return new float[] {copy.values[0], copy.values[1], copy.values[2], copy.values[3]};
    }
  }

  @Test
  void threadsAndLaterPassesShareOneLastingCopy() {
    PackedWeights lasting = PackedWeights.lasting(List.of(weight));
    IntStream.range(0, 16)
        .parallel()
        .forEach(
            i -> assertArrayEquals(new float[] {1, 2, 3, 4}, lasting.during(() -> packed(weight))));
    assertEquals(4, packs.get());
  }

  @Test
  void aBriefCopyEndsWithTheWorkAndOtherTensorsAreNeverKept() {
    PackedWeights brief = PackedWeights.brief(List.of(weight));
    brief.during(() -> List.of(packed(weight), packed(weight)));
    assertEquals(4, packs.get());
    brief.during(() -> packed(weight));
    assertEquals(8, packs.get());
    Strided other = TENSORS.data(Tensor.ones(200));
    brief.during(() -> List.of(packed(other), packed(other)));
    assertEquals(16, packs.get());
  }

  @Test
  void aPartThatFailedIsPackedByTheNextPass() {
    PackedWeights lasting = PackedWeights.lasting(List.of(weight));
    PackedWeights.Packer failing =
        (part, out) -> {
          throw new IllegalStateException("no room");
        };
    assertThrows(
        IllegalStateException.class,
        () -> lasting.during(() -> PackedWeights.pack(weight, "a form", 200, 4, failing)));
    assertArrayEquals(new float[] {1, 2, 3, 4}, lasting.during(() -> packed(weight)));
  }

  @Test
  void aWeightThatIsWrittenToIsPackedAgain() {
    Tensor w = Tensor.ones(40, 3);
    FixedWeights fixed = FixedWeights.lasting(List.of(w));
    assertEquals(120, fixed.during(() -> Tensor.ones(1, 3).linear(w)).sum().item());
    w.fillInPlace(2);
    assertEquals(240, fixed.during(() -> Tensor.ones(1, 3).linear(w)).sum().item());
  }

  @Test
  void aLargeWeightThatIsNotKeptIsNotCopied() {
    Strided large = TENSORS.data(Tensor.zeros(1).expand(4096, 4096));
    assertFalse(PackedFactor.repays(1000, large));
    assertTrue(PackedFactor.repays(1000, large.slice(0, 0, 256, 1)));
  }

  static IntStream seeds() {
    return IntStream.range(0, 24);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aPackedLinearLayerHasTheBitsOfSeparateOperations(int seed) {
    Random random = new Random(977L * seed);
    int rows = 1 + random.nextInt(seed % 3 == 0 ? 300 : 20);
    int in = 1 + random.nextInt(seed % 5 == 0 ? 900 : 60);
    int out = 32 + random.nextInt(seed % 5 == 0 ? 1500 : 60);
    Rng rng = Rng.of(seed);
    Tensor x = Tensor.randn(rng, 2, rows, in).requireGrad();
    Tensor w = Tensor.randn(rng, out, in).requireGrad();
    Tensor b = Tensor.randn(rng, out).requireGrad();
    Tensor skipped = Tensor.randn(rng, rows, 2, out).transpose(0, 1).requireGrad();
    LinearEpilogue epilogue =
        List.of(
                LinearEpilogue.adding(skipped),
                LinearEpilogue.of(Unary.GELU),
                LinearEpilogue.of(Unary.RELU),
                LinearEpilogue.of(Unary.SILU))
            .get(seed % 4);
    List<Tensor> inputs = seed % 4 == 0 ? List.of(x, w, b, skipped) : List.of(x, w, b);
    Supplier<Tensor> fused = () -> TENSORS.linear(x, w, b, epilogue);

    Tensor rowByRow =
        Tensor.stack(
            IntStream.range(0, rows).mapToObj(row -> x.select(1, row).linear(w, b)).toList(), 1);
    List<float[]> wanted = withGradients(() -> epilogue.apply(x.linear(w, b)), inputs);
    assertArrayEquals(epilogue.apply(rowByRow).detach().toFloatArray(), wanted.get(0));
    FixedWeights fixed = FixedWeights.lasting(List.of(w));
    assertArrayEquals(wanted.toArray(), withGradients(fused, inputs).toArray());
    assertArrayEquals(wanted.toArray(), fixed.during(() -> withGradients(fused, inputs)).toArray());
    assertArrayEquals(wanted.get(0), fixed.during(() -> Autograd.noGrad(fused)).toFloatArray());
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void aKeptConvolutionHasTheBitsOfAnyOther(int kernel) {
    Rng rng = Rng.of(kernel);
    Tensor x = Tensor.randn(rng, 2, 64, 12, 12).requireGrad();
    Tensor w = Tensor.randn(rng, 64, 32, kernel, kernel).requireGrad();
    Supplier<Tensor> convolved = () -> x.conv2d(w, null, Conv.defaults().padding(1).groups(2));
    List<float[]> wanted = withGradients(convolved, List.of(x, w));
    FixedWeights fixed = FixedWeights.lasting(List.of(w));
    for (int pass = 0; pass < 2; pass++) {
      assertArrayEquals(
          wanted.toArray(), fixed.during(() -> withGradients(convolved, List.of(x, w))).toArray());
    }
  }

  private static List<float[]> withGradients(Supplier<Tensor> function, List<Tensor> inputs) {
    Tensor y = function.get();
    List<Tensor> all = new ArrayList<>(List.of(y.detach()));
    all.addAll(Autograd.grad(y.mul(Tensor.randn(Rng.of(1), y.shape())).sum(), inputs));
    return all.stream().map(Tensor::toFloatArray).toList();
  }
}
