package kindling.train;

import static kindling.nn.Layers.batchNorm;
import static kindling.nn.Layers.conv1d;
import static kindling.nn.Layers.conv2d;
import static kindling.nn.Layers.flatten;
import static kindling.nn.Layers.globalAvgPool;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.maxPool2d;
import static kindling.nn.Layers.relu;
import static kindling.nn.Layers.residual;
import static kindling.nn.Layers.sequential;
import static kindling.nn.Layers.tanh;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import kindling.DType;
import kindling.backend.cpu.threads.Threads;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.nn.Parameter;
import kindling.nn.Pass;
import kindling.optim.Optimizer;
import kindling.tensor.Conv;
import kindling.tensor.GradHook;
import kindling.tensor.Pool;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;

/** Networks whose convolutions keep their images with the channels last. F64 never does. */
class ChannelsLastTest {
  private static final Conv PADDED = Conv.defaults().padding(1);
  private static final Tensor IMAGES = Tensor.randn(Rng.of(1), 5, 3, 23, 29).add(2);
  private static final Tensor LABELS = Tensor.of(new long[] {0, 1, 2, 1, 0});

  /** A user's layer, which needs row-major tensors, and notes whether it got them. */
  private record Flattening(Layer child, List<Boolean> rowMajor) implements Layer {
    @Override
    public Tensor forward(Pass pass, Tensor x) {
      Tensor scaled = x.view(x.size(0), -1).mul(1).view(x.shape());
      if (scaled.requiresGrad()) {
        GradHook unused =
            scaled.registerHook(
                grad -> {
                  rowMajor.add(grad.isContiguous());
                  return grad;
                });
      }
      Tensor y = pass.forward("child", scaled);
      rowMajor.add(y.isContiguous() && y.relu().isContiguous());
      return y;
    }

    @Override
    public Map<String, Layer> children() {
      return Map.of("child", child);
    }
  }

  private static Layer unit(Layer convolution, Layer[] between, Layer... after) {
    return sequential(
        Stream.of(new Layer[] {convolution}, between, after)
            .flatMap(Arrays::stream)
            .toArray(Layer[]::new));
  }

  /** With some layers between each convolution and its batch norm. */
  private static Network network(Layer... between) {
    return Network.of(
        3,
        unit(conv2d(3, 37, 3, PADDED), between, batchNorm(37), relu()),
        maxPool2d(Pool.of(3).stride(2).padding(1)),
        residual(unit(conv2d(37, 37, 3, PADDED), between, batchNorm(37), tanh())),
        unit(
            conv2d(37, 37, 3, PADDED.groups(37).stride(2)),
            between,
            batchNorm(37).affine(false),
            relu()),
        conv2d(37, 13, 1),
        globalAvgPool(),
        linear(13, 3));
  }

  private static Map<String, Tensor> weights(Network network) {
    Map<String, Tensor> all = new LinkedHashMap<>(network.parameters());
    all.putAll(network.statistics());
    return all;
  }

  private static Trainer trainer() {
    return Trainer.of(Loss.crossEntropy(), Optimizer.sgd(0.1)).batchSize(5).epochs(2);
  }

  private static Network trained(Network network, int threads, Tensor x) {
    Threads.limitedTo(threads, () -> trainer().fit(network, x, LABELS));
    return network;
  }

  private static void assertClose(Network exact, Network found) {
    weights(exact)
        .forEach(
            (name, value) ->
                assertArrayEquals(
                    value.toDoubleArray(), weights(found).get(name).toDoubleArray(), 2e-5, name));
  }

  @Test
  void aFitGivesTheWeightsAndStatisticsOfF64AndTheSameBitsOnAnyThreads() {
    Network found = trained(network(), 1, IMAGES);
    assertClose(trained(network().to(DType.F64), 1, IMAGES), found);
    Network shared = trained(network(), 3, IMAGES);
    weights(found)
        .forEach(
            (name, value) ->
                assertArrayEquals(value.toFloatArray(), weights(shared).get(name).toFloatArray()));
  }

  @Test
  void aConvolutionOverOneAxisDoesToo() {
    Network found =
        Network.of(
            3,
            conv1d(69, 17, 3),
            batchNorm(17),
            tanh(),
            conv1d(17, 12, 2),
            flatten(),
            linear(12 * 26, 3));
    Tensor lines = IMAGES.flatten(1, 2);
    Network exact = trained(found.to(DType.F64), 1, lines);
    assertClose(exact, trained(found, 1, lines));
  }

  @Test
  void aUsersLayerSeesOnlyRowMajorTensorsAndGradients() {
    List<Boolean> rowMajor = new ArrayList<>();
    Layer own = new Flattening(residual(conv2d(37, 37, 1)), rowMajor);
    Network found = trained(network(own), 1, IMAGES);
    assertEquals(2 * 3 * 2, rowMajor.size());
    assertFalse(rowMajor.contains(false));
    assertClose(trained(network(own).to(DType.F64), 1, IMAGES), found);
  }

  @Test
  void aUsersLayerThatDelegatesToABuiltInOneGetsRowMajorResults() {
    for (Layer inner : List.of(conv2d(3, 16, 3), sequential(conv2d(3, 16, 3), batchNorm(16)))) {
      Layer own =
          new Layer() {
            @Override
            public Tensor forward(Pass pass, Tensor x) {
              return inner.forward(pass, x).relu().view(x.size(0), -1);
            }

            @Override
            public List<Parameter> parameters() {
              return inner.parameters();
            }

            @Override
            public Map<String, Layer> children() {
              return inner.children();
            }
          };
      assertArrayEquals(new long[] {5, 16 * 21 * 27}, Network.of(0, own).predict(IMAGES).shape());
    }
  }

  @Test
  void plainOperationsGiveRowMajorResultsForAnyLayout() {
    Tensor turned = Tensor.ones(2, 5, 5, 16).permute(0, 3, 1, 2);
    assertTrue(turned.relu().isContiguous());
    assertTrue(turned.conv2d(Tensor.ones(16, 16, 3, 3)).isContiguous());
    assertTrue(turned.maxPool2d(Pool.of(2)).isContiguous());
  }

  @Test
  void scoringFusesBatchNormIntoAConvolutionAndKeepsTheBits() {
    Network apart = trained(network(Layers.identity()), 1, IMAGES);
    Network fused = network();
    List<Tensor> values = List.copyOf(weights(apart).values());
    List<Tensor> places = List.copyOf(weights(fused).values());
    for (int i = 0; i < values.size(); i++) {
      places.get(i).copyInPlace(values.get(i));
    }
    Tensor x = IMAGES.copy();
    x.select(0, 2).select(0, 0).select(0, 0).fillInPlace(Double.NaN);
    assertArrayEquals(apart.predict(x).toFloatArray(), fused.predict(x).toFloatArray());
    assertEquals(3, fused.predict(x).isNan().sum().item());
  }

  @Test
  void scoringADeepNetworkHoldsOnlyAFewLayersResults() {
    long[] rows = new long[1];
    Layer[] layers = new Layer[40];
    Arrays.fill(layers, tanh());
    Layer probe =
        (pass, x) -> {
          rows[0] = pass.rows();
          return x;
        };
    // Forty results of 8 MiB would be far past the budget of a pass, which would then be halved.
    Tensor unused = Network.of(0, sequential(layers), probe).predict(Tensor.zeros(8, 1 << 18));
    assertEquals(8, rows[0]);
  }
}
