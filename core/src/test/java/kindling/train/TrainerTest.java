package kindling.train;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.relu;
import static kindling.nn.Layers.tanh;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.DataException;
import kindling.KindlingException;
import kindling.nn.Init;
import kindling.nn.Layer;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.Parameter;
import kindling.nn.Pass;
import kindling.optim.Optimizer;
import kindling.tensor.Autograd;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;

class TrainerTest {
  private final Tensor x = Tensor.randn(Rng.of(1), 60, 3);
  private final Tensor y = x.argmax(1);
  private final Trainer trainer =
      Trainer.of(Loss.crossEntropy(), Optimizer.adam(0.02)).batchSize(16).seed(3);

  private static double[] weights(Network network) {
    return Tensor.cat(network.parameters().values().stream().map(Tensor::flatten).toList(), 0)
        .toDoubleArray();
  }

  /** Adds noise, and keeps a running mean of its input. */
  private record Noisy() implements Layer {
    @Override
    public Tensor forward(Pass pass, Tensor x) {
      pass.updateStatistic("mean", pass.parameter("mean").add(x.mean(0)).div(2));
      return pass.isTraining() ? x.add(pass.randn(x.shape())).mul(pass.rand(x.shape())) : x;
    }

    @Override
    public List<Parameter> parameters() {
      return List.of(Parameter.statistic("mean", Init.zeros(), 3));
    }
  }

  @Test
  void aNetworkLearnsAndItsStepsAreReported() {
    Network network = Network.of(7, linear(3, 16), relu(), linear(16, 3));
    List<Step> steps = new ArrayList<>();
    History history = trainer.epochs(30).onStep(steps::add).fit(network, x, y);
    assertTrue(network.predict(x).argmax(1).eq(y).sum().item() >= 58);
    assertEquals(120, history.steps());
    assertEquals(1800, history.examples());
    assertEquals(
        LongStream.rangeClosed(1, 120).boxed().toList(), steps.stream().map(Step::number).toList());
    assertEquals(
        List.of(16L, 16L, 16L, 12L), steps.subList(0, 4).stream().map(Step::examples).toList());
    assertTrue(history.epochLosses().get(29) < history.epochLosses().get(0) / 4);
  }

  @Test
  void unequalShardsAreWeightedByRows() {
    Network network = Network.of(0, linear(1, 1, false));
    network.parameters().get("0.weight").fillInPlace(0);
    Tensor labels = Tensor.of(new float[] {1, 2, 3, 4, 5, 6, 7, 8, 9, 55});
    Trainer.of(Loss.mse(), Optimizer.sgd(0.5))
        .batchSize(18)
        .shards(2)
        .fit(network, Tensor.ones(10, 1), labels);
    // The gradient of the mean of (w - y)^2 at zero is -2 mean(y).
    assertArrayEquals(new double[] {10}, weights(network), 1e-6);
  }

  @Test
  void theShardCountChangesOnlyRoundingEvenWithNoiseAndStatistics() {
    Network start = Network.of(7, new Noisy(), linear(3, 8), tanh(), linear(8, 3)).to(DType.F64);
    Network one = start.copy();
    trainer.epochs(5).fit(one, x, y);
    for (int shards : new int[] {2, 7, 16}) {
      Network many = start.copy();
      assertEquals(shards, trainer.epochs(5).shards(shards).fit(many, x, y).shards());
      assertArrayEquals(weights(one), weights(many), 1e-10);
      assertArrayEquals(
          one.statistics().get("0.mean").toDoubleArray(),
          many.statistics().get("0.mean").toDoubleArray(),
          1e-10);
    }
  }

  @Test
  void aStatisticTakesItsProposedValueWhenTheStepCommits() {
    Network network = Network.of(7, new Noisy(), linear(3, 3));
    trainer.batchSize(60).shards(7).fit(network, x, y);
    network.predict(x);
    assertArrayEquals(
        x.mean(0).div(2).toFloatArray(), network.statistics().get("0.mean").toFloatArray(), 1e-6f);
  }

  @Test
  void twoParametersWithOneGradientEachGetIt() {
    Layer twins =
        new Layer() {
          @Override
          public Tensor forward(Pass pass, Tensor input) {
            return input.mul(pass.parameter("a").add(pass.parameter("b")));
          }

          @Override
          public List<Parameter> parameters() {
            return Stream.of("a", "b", "unused")
                .map(name -> Parameter.of(name, Init.zeros(), 1))
                .toList();
          }
        };
    Network network = Network.of(0, twins);
    Trainer.of(Loss.mse(), Optimizer.sgd(0.5))
        .batchSize(4)
        .shards(4)
        .fit(network, Tensor.ones(4, 1), Tensor.ones(4));
    assertArrayEquals(new double[] {1, 1, 0}, weights(network));
  }

  @Test
  void theLabelIsOptionalAndALossMayWeighExamples() {
    Loss doubled =
        new Loss() {
          @Override
          public Tensor perExample(Tensor output, Tensor target) {
            return output.sum(1);
          }

          @Override
          public Tensor weights(Tensor target) {
            return Tensor.ones(target.size(0)).mul(2);
          }
        };
    Network network = Network.of(0, linear(1, 1, false));
    double before = weights(network)[0];
    Autograd.noGrad(
        () ->
            Trainer.of(doubled, Optimizer.sgd(1))
                .fit(network, NamedTensors.of("x", Tensor.ones(5, 1))));
    assertEquals(before - 0.5, weights(network)[0], 1e-6);
  }

  private String refusal(Tensor features, Tensor labels) {
    return assertThrows(
            KindlingException.class,
            () -> trainer.fit(Network.of(0, linear(3, 3)), features, labels))
        .getMessage();
  }

  @Test
  void badInputIsNamed() {
    assertEquals("there are no rows to train on", refusal(Tensor.zeros(0, 3), Tensor.zeros(0)));
    assertEquals("\"features\" has 60 rows and \"label\" has 2", refusal(x, Tensor.zeros(2)));
    assertEquals(
        "column \"features\" has 2 values in each row; layer \"0\": linear takes [rows, 3], not [16, 2]",
        refusal(x.narrow(1, 0, 2), y));
    assertEquals(
        "label 3 in column \"label\" is outside 0..2: the network has 3 outputs",
        refusal(x, Tensor.ones(60).mul(3)));
    assertTrue(
        refusal(x, Tensor.ones(60).div(2))
            .startsWith("label 0.5 in column \"label\" is not a whole number"));
    x.select(0, 41).select(0, 2).fillInPlace(Double.NaN);
    assertTrue(refusal(x, y).startsWith("row 42: column \"features\" holds NaN at index 2"));
  }

  @Test
  void aDivergingFitStopsWithTheLastWholeStep() {
    Network network = Network.of(0, linear(3, 1));
    List<double[]> seen = new ArrayList<>();
    Trainer reckless =
        Trainer.of(Loss.mse(), Optimizer.sgd(1e6))
            .epochs(50)
            .onStep(step -> seen.add(weights(network)));
    String message =
        assertThrows(KindlingException.class, () -> reckless.fit(network, x, y)).getMessage();
    assertTrue(message.startsWith("the loss is Infinity at step " + (seen.size() + 1)), message);
    assertArrayEquals(seen.get(seen.size() - 1), weights(network));
  }

  @Test
  void anOverflowInTheLastUpdateIsReported() {
    Trainer reckless = Trainer.of(Loss.mse(), Optimizer.sgd(1e10));
    String message =
        assertThrows(
                KindlingException.class,
                () ->
                    reckless.fit(
                        Network.of(0, linear(1, 1)), Tensor.ones(1, 1).mul(1e16), Tensor.ones(1)))
            .getMessage();
    assertTrue(message.startsWith("the weights overflowed at step 1"), message);
  }

  @Test
  void oneBadLabelIsFoundBeforeAnyStep() {
    y.select(0, 17).fillInPlace(5);
    List<Step> steps = new ArrayList<>();
    assertThrows(
        DataException.class,
        () -> trainer.batchSize(1).onStep(steps::add).fit(Network.of(0, linear(3, 3)), x, y));
    assertEquals(List.of(), steps);
  }
}
