package kindling.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import kindling.DType;
import org.junit.jupiter.api.Test;

/** Sorts, scans and fused kernels on rows that are too long for the table's fixtures. */
class LongRowsTest {
  private static long[] stableOrder(int length, Comparator<Integer> order) {
    return IntStream.range(0, length).boxed().sorted(order).mapToLong(i -> i).toArray();
  }

  /** Few are selected and many are sorted. Here the rows are the two columns of a matrix. */
  private static void assertTopkStartsTheOrder(Tensor row, Comparator<Integer> rising) {
    int length = (int) row.numel();
    Tensor columns = Tensor.stack(List.of(row.flip(0), row), 1);
    for (boolean largest : new boolean[] {false, true}) {
      long[] order = stableOrder(length, largest ? rising.reversed() : rising);
      for (int k : new int[] {0, 1, length / 700, length / 32 + 1, length / 2, length}) {
        assertArrayEquals(
            Arrays.copyOf(order, k),
            columns.topk(k, 0, largest).indices().select(1, 1).toLongArray());
      }
    }
  }

  @Test
  void topkOfARowThatIsInOrderAlready() {
    long[] x = LongStream.range(0, 3000).map(i -> i / 2).toArray();
    assertTopkStartsTheOrder(Tensor.of(x), Comparator.comparingLong(i -> x[i]));
  }

  @Test
  void argsortTellsApartIntegersThatADoubleCannot() {
    Random random = new Random(1);
    long[] bases = {Long.MIN_VALUE, -300, 1L << 60, Long.MAX_VALUE - 599};
    for (int length : new int[] {1, 48, 49, 5000}) {
      long[] x =
          LongStream.range(0, length)
              .map(i -> bases[random.nextInt(bases.length)] + random.nextInt(600))
              .toArray();
      Comparator<Integer> rising = Comparator.comparingLong(i -> x[i]);
      assertArrayEquals(stableOrder(length, rising), Tensor.of(x).argsort(0).toLongArray());
      assertArrayEquals(
          stableOrder(length, rising.reversed()), Tensor.of(x).argsort(0, true).toLongArray());
      assertTopkStartsTheOrder(Tensor.of(x), rising);
    }
  }

  @Test
  void argsortTiesTheZerosAndPutsEitherNanAboveInfinity() {
    Random random = new Random(2);
    double[] specials = {
      0.0,
      -0.0,
      Double.NaN,
      Double.longBitsToDouble(0xFFF8000000000000L),
      Double.POSITIVE_INFINITY,
      Double.NEGATIVE_INFINITY,
      -Float.MIN_VALUE
    };
    double[] x = new double[3000];
    Arrays.setAll(x, i -> i % 3 == 0 ? specials[i % 7] : (float) random.nextGaussian());
    Comparator<Integer> rising = Comparator.comparingDouble(i -> x[i] == 0 ? 0 : x[i]);
    for (DType dtype : List.of(DType.F32, DType.F64)) {
      Tensor typed = Tensor.of(x).to(dtype);
      assertArrayEquals(stableOrder(x.length, rising), typed.argsort(0).toLongArray());
      assertArrayEquals(
          stableOrder(x.length, rising.reversed()), typed.argsort(0, true).toLongArray());
      assertTopkStartsTheOrder(typed, rising);
    }
  }

  @Test
  void aRunningSumKeepsCountingPastThePrecisionOfItsDtype() {
    float[] x = new float[5001];
    Arrays.fill(x, 1);
    x[0] = 0x1p24f;
    assertEquals(0x1p24 + 5000, Tensor.of(x).cumsum(0).select(0, -1).item());
    assertArrayEquals(
        new long[] {1L << 60, (1L << 60) + 1},
        Tensor.of(new long[] {1L << 60, 1}).cumsum(0).toLongArray());
  }

  @Test
  void productsHaveFiniteGradientsAfterAZeroThoughTheRestOverflows() {
    float[] values = new float[200];
    Arrays.fill(values, 2);
    values[0] = 0;
    Tensor x = Tensor.of(values).requireGrad();
    for (Tensor total : List.of(x.prod(), x.cumprod(0).sum())) {
      assertArrayEquals(
          new float[199], Autograd.grad(total, x).narrow(0, 1, 199).toFloatArray(), 0f);
    }
  }

  @Test
  void layerNormOfAConstantRowIsItsBias() {
    Tensor bias = Tensor.randn(Rng.of(3), 1000);
    assertArrayEquals(
        bias.toFloatArray(),
        Tensor.full(new long[] {1000}, 12_345.678)
            .layerNorm(Tensor.ones(1000), bias)
            .toFloatArray());
  }

  /** F64 has no fused kernel, so it takes the composition. */
  @Test
  void fusedKernelsAgreeWithTheirCompositions() {
    List<Function<List<Tensor>, Tensor>> functions =
        List.of(
            x -> x.get(0).add(x.get(1)).mul(x.get(2)).softmax(-1).mul(x.get(1).numel()),
            x -> x.get(0).add(x.get(1)).mul(x.get(2)).logSoftmax(-1),
            x -> x.get(0).layerNorm(x.get(1), x.get(2)));
    Rng rng = Rng.of(4);
    for (long[] shape : new long[][] {{500, 10}, {70, 67}, {3, 2100}, {2, 33_000}}) {
      List<Tensor> inputs =
          List.of(
              Tensor.randn(rng, shape), Tensor.randn(rng, shape[1]), Tensor.rand(rng, shape[1]));
      Tensor upstream = Tensor.randn(rng, shape);
      for (Function<List<Tensor>, Tensor> function : functions) {
        List<Tensor> composed = derivatives(function, inputs, upstream, DType.F64);
        List<Tensor> fused = derivatives(function, inputs, upstream, DType.F32);
        for (int i = 0; i < composed.size(); i++) {
          assertArrayEquals(
              composed.get(i).toDoubleArray(),
              fused.get(i).toDoubleArray(),
              2e-5 * composed.get(i).abs().max().item());
        }
      }
    }
  }

  /** The value, its gradient by each input, and a second derivative by the first. */
  private static List<Tensor> derivatives(
      Function<List<Tensor>, Tensor> function, List<Tensor> inputs, Tensor upstream, DType dtype) {
    List<Tensor> x = inputs.stream().map(input -> input.to(dtype).detach().requireGrad()).toList();
    Tensor y = function.apply(x);
    List<Tensor> first = Autograd.grad(y.mul(upstream).sum(), x);
    Tensor slope =
        Autograd.grad(
                function.apply(x).mul(upstream).sum(), x, GradOptions.defaults().createGraph(true))
            .get(0);
    Tensor second = Autograd.grad(slope.square().sum(), x.get(0));
    return List.of(y, first.get(0), first.get(1), first.get(2), second);
  }
}
