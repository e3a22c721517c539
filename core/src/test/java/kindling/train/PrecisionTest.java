package kindling.train;

import static kindling.nn.Layers.conv2d;
import static kindling.nn.Layers.flatten;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.residual;
import static kindling.nn.Layers.tanh;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import kindling.DType;
import kindling.DTypeException;
import kindling.KindlingException;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PrecisionTest {
  private final Trainer trainer =
      Trainer.of(Loss.mse(), Optimizer.sgd(0.1)).batchSize(8).shuffle(false).maxSteps(1);
  private final Trainer mixed = trainer.precision(DType.BF16);
  private final Tensor x = Tensor.randn(Rng.of(1), 8, 5);
  private final Tensor y = Tensor.randn(Rng.of(2), 8, 1);

  private static Tensor rounded(Tensor x) {
    return x.to(DType.BF16).to(DType.F64);
  }

  private static Map<String, Tensor> trained(Trainer trainer, Network first, Tensor x, Tensor y) {
    Network network = first.copy();
    trainer.fit(network, x, y);
    return network.parameters();
  }

  /** A filter as large as the image is a linear layer. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void bothFactorsOfEachProductAreRoundedAndNothingElseIs(boolean convolves) {
    Network network =
        convolves ? Network.of(1, conv2d(5, 1, 1), flatten()) : Network.of(1, linear(5, 1));
    Tensor weight = network.parameters().get("0.weight").reshape(1, 5);
    Tensor bias = network.parameters().get("0.bias");
    Tensor bySum = rounded(x).matmul(rounded(weight).t()).add(bias).sub(y).mul(2);
    Tensor byWeight = rounded(bySum).t().matmul(rounded(x));

    Tensor features = convolves ? x.reshape(8, 5, 1, 1) : x;
    Map<String, Tensor> found = trained(mixed, network, features, y);

    assertArrayEquals(
        weight.sub(byWeight.mul(0.1 / 8)).toFloatArray(),
        found.get("0.weight").toFloatArray(),
        2e-7f);
    assertArrayEquals(
        bias.sub(bySum.sum(0).mul(0.1 / 8)).toFloatArray(),
        found.get("0.bias").toFloatArray(),
        2e-7f);
    Tensor unrounded = trained(trainer, network, features, y).get("0.weight");
    assertTrue(unrounded.sub(found.get("0.weight")).abs().amax().item() > 1e-5);
  }

  @Test
  void recomputingAndALoopOfYourOwnGiveTheSameBits() {
    Network network = Network.of(1, residual(linear(5, 5), tanh()), linear(5, 1));
    Map<String, Tensor> expected = trained(mixed, network, x, y);
    Network stepped = network.copy();
    try (Training training = mixed.start(stepped)) {
      training.trainStep(NamedTensors.of(NamedTensors.FEATURES, x, NamedTensors.LABEL, y));
    }

    for (Map<String, Tensor> found :
        List.of(trained(mixed.recomputeActivations(true), network, x, y), stepped.parameters())) {
      expected.forEach(
          (name, value) ->
              assertArrayEquals(value.toFloatArray(), found.get(name).toFloatArray(), name));
    }
  }

  @Test
  void evaluationStaysInF32() {
    Network network = Network.of(1, linear(5, 1));
    assertEquals(trainer.evaluate(network, x, y).loss(), mixed.evaluate(network, x, y).loss());
  }

  @Test
  void otherDTypesAndACheckpointOfAnotherPrecisionAreRefused(@TempDir Path folder) {
    Network network = Network.of(1, linear(5, 1));
    assertEquals(
        "precision must be F32 or BF16, not F16",
        assertThrows(DTypeException.class, () -> trainer.precision(DType.F16)).getMessage());
    assertEquals(
        "precision BF16 needs a network in F32, and this one is in F64",
        assertThrows(DTypeException.class, () -> mixed.fit(network.to(DType.F64), x, y))
            .getMessage());

    trainer.checkpoints(folder.toString(), 1).fit(network.copy(), x, y);
    String message =
        assertThrows(
                KindlingException.class,
                () -> mixed.checkpoints(folder.toString(), 1).fit(network, x, y))
            .getMessage();
    assertTrue(message.contains("precision"), message);
  }
}
