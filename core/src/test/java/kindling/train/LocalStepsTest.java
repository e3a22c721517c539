package kindling.train;

import static kindling.nn.Layers.batchNorm;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.tanh;
import static kindling.train.Toy.assertRefused;
import static kindling.train.Toy.weights;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import kindling.DType;
import kindling.nn.Layers;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Rounds of steps that each shard takes by itself. */
class LocalStepsTest {
  private final NamedTensors data = Toy.rows(1, 24);

  private static Tensor trained(Trainer trainer, NamedTensors rows) {
    Network network = Toy.plain();
    trainer.fit(network, rows);
    return Tensor.of(weights(network));
  }

  private static void assertClose(Tensor expected, Tensor actual) {
    assertArrayEquals(expected.toDoubleArray(), actual.toDoubleArray(), 1e-12);
  }

  private static Trainer averaging(Trainer trainer) {
    return trainer.outerOptimizer(Optimizer.sgd(1));
  }

  @Test
  void oneShardsRoundsAreItsPlainSteps() {
    Trainer plain = Toy.sgd().batchSize(5).shards(1).epochs(2).clipNorm(0.3);
    assertClose(trained(plain, data), trained(averaging(plain.localSteps(3)), data));
    assertClose(
        trained(plain.accumulate(2), data),
        trained(averaging(plain.accumulate(2).localSteps(2)), data));
  }

  @Test
  void aRoundAveragesWhatTheShardsLearnAlone() {
    Trainer adam = Trainer.of(Loss.crossEntropy(), Optimizer.adam(0.05)).shuffle(false);
    Tensor sum = Tensor.of(weights(Toy.plain())).mul(0);
    for (int shard = 0; shard < 2; shard++) {
      Tensor own = Tensor.arange(24).reshape(3, 2, 4).select(1, shard).flatten();
      sum = sum.add(trained(adam.batchSize(4).shards(1), data.map(x -> x.indexSelect(0, own))));
    }
    assertClose(sum.div(2), trained(averaging(adam.batchSize(8).shards(2).localSteps(3)), data));
  }

  /** The means of a single row lose nothing of its squares. */
  @Test
  void adaptiveOptimizersKeepTheirSquaresAndCountsBetweenRounds() {
    Tensor x = data.get("features");
    for (Optimizer rule :
        List.of(
            Optimizer.adam(0.05).betas(0, 0.9),
            Optimizer.rmsProp(0.05),
            Optimizer.adagrad(0.05),
            Optimizer.adagrad(0.05).rowWise(true))) {
      Trainer plain = Trainer.of(Loss.mse(), rule).batchSize(4).shards(1).epochs(2);
      Network expected = Network.of(1, linear(4, 1)).to(DType.F64);
      Network rounds = expected.copy();
      plain.fit(expected, x, x.sum(1));
      averaging(plain.localSteps(2)).fit(rounds, x, x.sum(1));
      assertArrayEquals(weights(expected), weights(rounds), 1e-12);
    }
  }

  @Test
  void aLoopOfOnesOwnAndAWarmStartTakeRoundsToo(@TempDir Path folder) {
    Trainer trainer = Toy.trainer().batchSize(4).shards(2).localSteps(2).movingAverage(0.5);
    Network whole = Toy.plain();
    trainer.checkpoints(folder, 1).fit(whole, data, data);
    Network stepped = Toy.plain();
    try (Training training = trainer.start(stepped, data)) {
      while (training.hasNext()) {
        training.apply(training.computeGradients());
      }
    }
    assertArrayEquals(weights(whole), weights(stepped), 1e-12);
    assertEquals(3, Toy.trainer().warmStart(WarmStart.from(folder)).fit(Toy.plain(), data).steps());
    assertRefused(
        "differ in whether they take localSteps",
        () ->
            Toy.sgd()
                .warmStart(WarmStart.from(folder).withOptimizerState())
                .fit(Toy.plain(), data));
    assertEquals(
        3,
        trainer
            .warmStart(WarmStart.from(folder).withOptimizerState())
            .fit(Toy.plain(), data)
            .steps());
    assertTrue(trainer.evaluate(whole, data).loss() > 0);
  }

  @Test
  void theOuterOptimizerTakesTheMeanChangeForItsGradient() {
    Trainer round = Toy.sgd().batchSize(8).shards(2).localSteps(3);
    Tensor start = Tensor.of(weights(Toy.plain()));
    Tensor change = trained(averaging(round), data).sub(start);
    assertClose(
        start.add(change.mul(0.5 * (1 + 0.8))),
        trained(round.outerOptimizer(Optimizer.sgd(0.5).momentum(0.8).nesterov(true)), data));
  }

  @Test
  void aRoundIsOneStepForListenersAndSchedules() {
    List<Step> steps = new ArrayList<>();
    Toy.trainer().batchSize(4).localSteps(4).epochs(2).onStep(steps::add).fit(Toy.network(), data);
    assertEquals(List.of(16L, 8L, 16L, 8L), steps.stream().map(Step::examples).toList());
    assertEquals(0.02, steps.get(0).learningRate());
    Trainer rounds = averaging(Toy.sgd().batchSize(4).localSteps(3));
    assertClose(
        trained(
            Trainer.of(Loss.crossEntropy(), Optimizer.sgd(0.125))
                .shuffle(false)
                .batchSize(4)
                .shards(1),
            data),
        trained(rounds.shards(1).schedule(at -> 0.25), data));
  }

  @Test
  void aResumedFitEndsInTheSameBits(@TempDir Path folder) {
    Trainer trainer = Toy.trainer().batchSize(4).shards(2).localSteps(2).epochs(3);
    Network whole = Toy.network();
    trainer.fit(whole, data);
    Trainer saving = trainer.checkpoints(folder, 2);
    assertThrows(
        IllegalStateException.class,
        () ->
            saving
                .onStep(
                    step -> {
                      if (step.number() == 5) {
                        throw new IllegalStateException();
                      }
                    })
                .fit(Toy.network(), data));
    assertRefused("localSteps", () -> saving.localSteps(3).fit(Toy.network(), data));
    Network resumed = Toy.network();
    saving.fit(resumed, data);
    assertArrayEquals(weights(whole), weights(resumed));
  }

  @Test
  void runningStatisticsAreAveragedAndFrozenWeightsStay() {
    Network start = Network.of(1, linear(4, 8), batchNorm(8), tanh(), linear(8, 3)).to(DType.F64);
    start.freeze("0.*");
    Trainer plain = Toy.sgd().batchSize(8).shards(1);
    Network expected = start.copy();
    plain.fit(expected, data);
    Network rounds = start.copy();
    plain.localSteps(3).fit(rounds, data);
    expected
        .statistics()
        .forEach((name, value) -> assertClose(value, rounds.statistics().get(name)));
    assertArrayEquals(
        start.parameters().get("0.weight").toDoubleArray(),
        rounds.parameters().get("0.weight").toDoubleArray());
  }

  @Test
  void aSparseTableIsRefused() {
    Network table = Network.of(1, Layers.embedding(9, 3).sparse(true));
    Tensor ids = Tensor.arange(3);
    assertRefused("sparse table", () -> Toy.sgd().localSteps(2).fit(table, ids, ids));
  }
}
