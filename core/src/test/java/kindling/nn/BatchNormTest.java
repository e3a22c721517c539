package kindling.nn;

import static kindling.nn.LayerFixturesTest.assertClose;
import static kindling.nn.Layers.batchNorm;
import static kindling.nn.Layers.transpose;
import static kindling.tensor.internal.TensorAccess.TENSORS;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import kindling.DType;
import kindling.Device;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Plan;
import kindling.optim.Optimizer;
import kindling.tensor.Autograd;
import kindling.tensor.GradOptions;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;
import kindling.train.Trainer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BatchNormTest {
  private static NamedTensors features(Tensor x) {
    return NamedTensors.of(NamedTensors.FEATURES, x);
  }

  @Test
  void aSingleValuePerChannelUsesAndKeepsTheRunningMoments() {
    LayerCase layer = new LayerCase("batchNormRows");
    Map<String, Tensor> found =
        LayerPass.of(layer.network(DType.F64), layer.inputs().narrow(0, 1), true);
    assertEquals(Set.of("output", "by/features", "by/weight", "by/bias"), found.keySet());
    assertArrayEquals(
        layer.under("scoring").get("output").select(0, 0).toDoubleArray(),
        found.get("output").toDoubleArray(),
        1e-12);
  }

  @Test
  void aFrozenLayerTrainsAsItScores() {
    LayerCase layer = new LayerCase("batchNormImages");
    Network network = layer.network(DType.F64);
    network.freeze("0");
    assertClose(
        layer.under("scoring"),
        LayerPass.of(network, layer.inputs(), true, out -> layer.upstream()),
        1e-11);
  }

  @Test
  void aFitMovesTheRunningMomentsTowardTheUnbiasedOnes() {
    Network network = Network.of(0, batchNorm(1));
    Tensor x = Tensor.of(new float[] {1, 2, 6, 100}, 4, 1);
    // The second step has one row.
    Trainer.of(Loss.mse(), Optimizer.sgd(0.1))
        .epochs(1)
        .batchSize(3)
        .shuffle(false)
        .progress(false)
        .fit(network, x, x);
    assertEquals(0.1 * 3, network.statistics().get("0.running_mean").item(), 1e-6);
    assertEquals(0.9 + 0.1 * 7, network.statistics().get("0.running_var").item(), 1e-6);
  }

  @Test
  void longStridedRowsFarFromZeroKeepTheirDigits() {
    Network network = Network.of(0, transpose(1, 2), batchNorm(3));
    NamedTensors x = features(Tensor.randn(Rng.of(1), 2, 5_000, 3).add(1000));
    Map<String, Tensor> exact = LayerPass.of(network.to(DType.F64), x, true);
    Map<String, Tensor> found = LayerPass.of(network, x, true);
    for (String key : List.of("output", "by/features", "next/running_var")) {
      assertArrayEquals(exact.get(key).toDoubleArray(), found.get(key).toDoubleArray(), 5e-4, key);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void secondDerivativesMatchFiniteDifferences(boolean training) {
    Network network = Network.of(0, batchNorm(2)).to(DType.F64);
    Plan plan = NetworkAccess.NETWORKS.plan(network);
    TensorFactory doubles = Tensor.on(Device.CPU, DType.F64);
    Rng rng = Rng.of(1);
    Autograd.gradcheck(
        given -> {
          List<Tensor> x =
              given.stream().map(t -> t.requiresGrad() ? t : t.detach().requireGrad()).toList();
          List<Tensor> values = new ArrayList<>(NetworkAccess.NETWORKS.values(network));
          values.set(0, x.get(1));
          return TENSORS.recording(
              () -> {
                Tensor out =
                    plan.forward(values, features(x.get(0)), LayerPass.mode(training)).output();
                GradOptions graph = GradOptions.defaults().createGraph(true);
                return Tensor.cat(
                    Autograd.grad(out.sin().sum(), x, graph).stream()
                        .map(Tensor::flatten)
                        .toList());
              });
        },
        List.of(doubles.randn(rng, 3, 2, 2), doubles.randn(rng, 2)));
  }
}
