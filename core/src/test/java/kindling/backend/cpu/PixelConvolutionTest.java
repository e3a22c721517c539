package kindling.backend.cpu;

import static kindling.tensor.internal.TensorAccess.TENSORS;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.backend.cpu.simd.ChannelLoops;
import kindling.backend.cpu.simd.WinogradLoops;
import kindling.backend.cpu.threads.Threads;
import kindling.tensor.Conv;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The expected values are those of f64, which is composed of an unfolding and a product. */
class PixelConvolutionTest {
  record Case(
      int batch,
      int groups,
      int channels,
      int filters,
      int height,
      int width,
      int size,
      int stride,
      int padding,
      int dilation) {
    Tensor images() {
      return Tensor.randn(Rng.of(1), batch, groups * (long) channels, height, width).add(1);
    }

    Tensor weight() {
      return Tensor.randn(Rng.of(2), groups * (long) filters, channels, size, size);
    }

    List<Tensor> results(Tensor images, Tensor weight) {
      return results(images, weight, 1);
    }

    /** The output and its three gradients. The first upstream value is given. */
    List<Tensor> results(Tensor images, Tensor weight, double first) {
      Tensor x = images.detach().requireGrad();
      Tensor w = weight.detach().requireGrad();
      Tensor b = Tensor.randn(Rng.of(3), w.size(0)).to(w.dtype()).requireGrad();
      Tensor y =
          TENSORS.convolve(
              2,
              x,
              w,
              b,
              Conv.defaults().stride(stride).padding(padding).dilation(dilation).groups(groups));
      Tensor upstream = Tensor.randn(Rng.of(4), y.shape()).to(y.dtype());
      upstream.flatten().narrow(0, 0, 1).fillInPlace(first);
      y.backward(upstream);
      return List.of(y.detach(), x.grad(), w.grad(), b.grad());
    }
  }

  private static final Case WINOGRAD = new Case(3, 1, 40, 48, 11, 15, 3, 1, 1, 1);

  static Stream<Case> cases() {
    Random random = new Random(0);
    Stream<Case> drawn =
        IntStream.range(0, 45)
            .mapToObj(
                i -> {
                  boolean depthwise = i % 3 == 0;
                  boolean winograd = i % 3 == 1;
                  int size = winograd ? 3 : 1 + random.nextInt(4);
                  int dilation = winograd ? 1 : 1 + random.nextInt(2);
                  int span = winograd ? 7 : (size - 1) * dilation + 1;
                  return new Case(
                      1 + random.nextInt(3),
                      depthwise ? 12 + random.nextInt(30) : 1 + random.nextInt(2),
                      depthwise ? 1 : (winograd ? 30 : 1) + random.nextInt(25),
                      depthwise ? 1 : (winograd ? 30 : 12) + random.nextInt(30),
                      span + random.nextInt(8),
                      span + random.nextInt(8),
                      size,
                      winograd ? 1 : 1 + random.nextInt(3),
                      random.nextInt(winograd ? 3 : 6),
                      dilation);
                });
    return Stream.concat(
        drawn,
        Stream.of(
            WINOGRAD,
            // Several panels and slices, several totals, and pointwise layers.
            new Case(2, 1, 331, 130, 4, 4, 3, 1, 1, 1),
            new Case(5, 1, 24, 24, 64, 61, 3, 1, 1, 1),
            new Case(3, 1, 45, 17, 64, 61, 3, 2, 1, 1),
            new Case(3, 2, 19, 27, 35, 31, 1, 1, 0, 1),
            new Case(2, 1, 333, 13, 1, 1, 1, 1, 0, 1),
            new Case(4, 20, 1, 1, 40, 37, 5, 1, 2, 1)));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void resultsAreThoseOfF64OnAnyThreadsAndInAnyLayout(Case layer) {
    Tensor x = layer.images();
    Tensor w = layer.weight();
    List<Tensor> exact = layer.results(x.to(DType.F64), w.to(DType.F64));
    List<Tensor> found = Threads.limitedTo(1, () -> layer.results(x, w));
    Tensor turned = x.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2);
    List<Tensor> shared = Threads.limitedTo(3, () -> layer.results(turned, w));
    for (int i = 0; i < exact.size(); i++) {
      double error = found.get(i).to(DType.F64).sub(exact.get(i)).abs().amax().item();
      assertTrue(error <= 1e-5 * exact.get(i).abs().amax().item(), "result " + i + ": " + error);
      assertArrayEquals(found.get(i).toFloatArray(), shared.get(i).toFloatArray());
    }
    Tensor alone = layer.results(x.narrow(0, layer.batch - 1, 1), w).get(0);
    assertArrayEquals(found.get(0).select(0, layer.batch - 1).toFloatArray(), alone.toFloatArray());
  }

  @Test
  void aValueThatIsNotFiniteReachesOnlyTheResultsThatDependOnIt() {
    Tensor w = WINOGRAD.weight();
    List<Tensor> clean = WINOGRAD.results(WINOGRAD.images(), w);
    for (double bad : new double[] {Double.NaN, Double.POSITIVE_INFINITY}) {
      Tensor x = WINOGRAD.images();
      x.select(0, 0).select(0, 7).select(0, 5).narrow(0, 5, 1).fillInPlace(bad);
      List<Tensor> exact = WINOGRAD.results(x.to(DType.F64), w.to(DType.F64), bad);
      List<Tensor> found = WINOGRAD.results(x, w, bad);
      for (int i = 0; i < 3; i++) {
        assertArrayEquals(
            exact.get(i).isFinite().toIntArray(), found.get(i).isFinite().toIntArray());
        assertArrayEquals(exact.get(i).isNan().toIntArray(), found.get(i).isNan().toIntArray());
      }
      assertArrayEquals(
          clean.get(0).select(0, 1).toFloatArray(), found.get(0).select(0, 1).toFloatArray());
    }
  }

  @Test
  void theVectorLoopsHaveTheBitsOfTheScalarOnes() {
    assertArrayEquals(
        loopResults(new ChannelLoops(), new WinogradLoops()),
        loopResults(Domains.CHANNELS, Domains.WINOGRAD));
  }

  private static float[][] loopResults(ChannelLoops channels, WinogradLoops winograd) {
    int n = 37;
    float[] x = Tensor.randn(Rng.of(1), 6L * n).toFloatArray();
    float[] y = Tensor.randn(Rng.of(2), 6L * n).round().toFloatArray();
    y[n + 3] = Float.NaN;
    float[][] out = new float[8][];
    Arrays.setAll(out, i -> x.clone());
    winograd.inputs(x, 0, n, out[0], 0, n, n);
    winograd.outputs(x, 0, n, out[1], 0, n, n);
    winograd.gradients(x, 0, n, out[2], 0, n, n);
    channels.addProducts(x, 1, n, x, 2, 0, out[3], 0, n, 3, n);
    channels.addCentredProducts(x, 1, y, x, 2, x, out[4], 0, n);
    channels.normalize(x, 1, y, x, y, out[5], 0, 0, n);
    int[] places = new int[n];
    channels.largest(y, 0, new int[] {0, 1, 3, 5}, 4, out[6], places, 0, 0, n);
    for (int c = 0; c < n; c++) out[7][c] = places[c];
    channels.addIfAt(y, 0, places, 0, 1, out[7], n, n);
    return out;
  }
}
