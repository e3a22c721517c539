package kindling.train;

import static kindling.train.Toy.assertRefused;
import static kindling.train.Toy.weights;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import kindling.DType;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.optim.Schedule;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;

/** What makes up a step: its rows, their weights, clipping, the rate, and what is frozen. */
class StepsTest {
  private final NamedTensors data = Toy.rows(1, 21);

  private static double[] trained(Trainer trainer, NamedTensors rows) {
    Network network = Toy.plain();
    trainer.fit(network, rows);
    return weights(network);
  }

  private static Tensor change(Trainer trainer, NamedTensors rows) {
    return Tensor.of(trained(trainer, rows)).sub(Tensor.of(weights(Toy.plain())));
  }

  @Test
  void withoutShufflingRowsComeInOrder() {
    NamedTensors numbers = NamedTensors.of("features", Tensor.arange(7));
    List<String> seen = new ArrayList<>();
    Toy.sgd()
        .batchSize(3)
        .batches(numbers, 2)
        .forEach(batch -> seen.add(Arrays.toString(batch.get("features").toLongArray())));
    assertEquals(List.of("[0, 1, 2]", "[3, 4, 5]", "[6]"), seen);
  }

  @Test
  void aStepLimitRunsPastTheFirstEpochUnlessEpochsAreSet() {
    List<Step> steps = new ArrayList<>();
    History history = Toy.trainer().maxSteps(7).onStep(steps::add).fit(Toy.network(), data);
    assertEquals(List.of(1, 1, 1, 2, 2, 2, 3), steps.stream().map(Step::epoch).toList());
    assertEquals(
        List.of(3L, 6L), steps.stream().filter(Step::endsEpoch).map(Step::number).toList());
    assertEquals(21 + 21 + 8, history.examples());
    assertEquals(steps.get(6).loss(), history.epochLosses().get(2));
    assertEquals(6, Toy.trainer().maxSteps(7).epochs(2).fit(Toy.network(), data).steps());
  }

  @Test
  void accumulatedBatchesAreOneLargeBatch() {
    Trainer trainer = Toy.sgd().epochs(2);
    assertArrayEquals(
        trained(trainer.batchSize(12), data),
        trained(trainer.batchSize(4).accumulate(3), data),
        1e-12);
  }

  @Test
  void aRowWithWeightTwoCountsTwiceAndOneWithZeroNotAtAll() {
    NamedTensors weighted =
        data.narrow(0, 3).plus(NamedTensors.EXAMPLE_WEIGHT, Tensor.of(new int[] {2, 0, 1}));
    NamedTensors repeated = data.map(x -> x.indexSelect(0, Tensor.of(new long[] {0, 0, 2})));
    assertArrayEquals(trained(Toy.sgd(), repeated), trained(Toy.sgd().shards(20), weighted), 1e-12);
    assertEquals(
        Toy.sgd().evaluate(Toy.plain(), repeated).loss(),
        Toy.sgd().evaluate(Toy.plain(), weighted).loss(),
        1e-12);
    assertRefused(
        "row 2: column \"exampleWeight\" holds -1.0",
        () ->
            trained(
                Toy.sgd(),
                data.narrow(0, 2).plus(NamedTensors.EXAMPLE_WEIGHT, Tensor.of(new int[] {1, -1}))));
  }

  @Test
  void clippingByNormKeepsTheDirection() {
    Tensor free = change(Toy.sgd(), data);
    double norm = free.norm().item() / 0.5;
    List<Step> steps = new ArrayList<>();
    Tensor clipped = change(Toy.sgd().clipNorm(0.01).onStep(steps::add), data);
    assertArrayEquals(
        free.mul(0.01 / (norm + 1e-6)).toDoubleArray(), clipped.toDoubleArray(), 1e-12);
    assertEquals(norm, steps.get(0).gradientNorm().orElseThrow(), 1e-12);
    assertArrayEquals(free.toDoubleArray(), change(Toy.sgd().clipNorm(100), data).toDoubleArray());
  }

  @Test
  void clippingByValueBoundsEachElement() {
    assertArrayEquals(
        change(Toy.sgd(), data).clamp(-0.005, 0.005).toDoubleArray(),
        change(Toy.sgd().clipValue(0.01), data).toDoubleArray(),
        1e-12);
  }

  @Test
  void aScheduleSeesEachStepAndScalesItsRate() {
    List<Double> rates = new ArrayList<>();
    Toy.sgd()
        .batchSize(8)
        .schedule(at -> 1.0 / (at.step() + 1))
        .onStep(step -> rates.add(step.learningRate()))
        .fit(Toy.plain(), data);
    assertEquals(List.of(0.5, 0.25, 0.5 / 3), rates);
    assertArrayEquals(
        change(Toy.sgd(), data).div(4).toDoubleArray(),
        change(Toy.sgd().schedule(at -> 0.25), data).toDoubleArray(),
        1e-12);
  }

  @Test
  void whatWouldSilentlyTeachNothingIsRefused() {
    assertRefused(
        "no row has any weight",
        () -> trained(Toy.sgd(), data.plus(NamedTensors.EXAMPLE_WEIGHT, Tensor.zeros(21))));
    for (Schedule schedule :
        List.of(Schedule.step(1, 0.1).inEpochs(), Schedule.reduceOnPlateau())) {
      try (Training training = Toy.sgd().schedule(schedule).start(Toy.plain())) {
        assertRefused("needs epochs", () -> training.trainStep(data));
      }
    }
  }

  @Test
  void aFrozenLayerHasNoGradientAndStays() {
    Network network = Toy.plain();
    network.freeze("0");
    try (Training training = Toy.trainer().start(network, data)) {
      assertEquals(Set.of("2.weight", "2.bias"), training.computeGradients().asMap().keySet());
      training.trainStep();
      network.unfreeze("0");
      assertRefused("frozen or unfrozen during a fit", training::trainStep);
    }
    assertArrayEquals(Arrays.copyOf(weights(Toy.plain()), 40), Arrays.copyOf(weights(network), 40));
    assertNotEquals(weights(Toy.plain())[40], weights(network)[40]);
    network.freeze("0", "2");
    assertRefused(
        "every parameter of the network is frozen", () -> Toy.trainer().fit(network, data));
  }

  @Test
  void aLoopOfOnesOwnGivesTheBitsOfFit() {
    Trainer trainer = Toy.trainer().batchSize(4).accumulate(4).shards(2).epochs(2).clipNorm(0.5);
    Network fitted = Toy.network();
    trainer.fit(fitted, data);
    Network own = Toy.network();
    try (Training training = trainer.start(own, data)) {
      for (int epoch = 1; epoch <= 2; epoch++) {
        trainer.batches(data, epoch).forEach(training::trainStep);
      }
      assertFalse(training.hasNext());
      assertRefused("the fit has ended, after step 4", training::trainStep);
      assertEquals(42, training.finish().examples());
    }
    assertArrayEquals(weights(fitted), weights(own));
  }

  @Test
  void computedGradientsAreThoseOfTheMeanLossAndCanBeChanged() {
    Network network = Toy.plain();
    Map<String, Tensor> p = new HashMap<>();
    network.parameters().forEach((name, value) -> p.put(name, value.copy().requireGrad()));
    Tensor hidden =
        data.get("features").to(DType.F64).linear(p.get("0.weight"), p.get("0.bias")).tanh();
    Tensor loss =
        Loss.crossEntropy()
            .mean(hidden.linear(p.get("2.weight"), p.get("2.bias")), data.get("label"));
    loss.backward();
    try (Training training = Toy.sgd().batchSize(2).start(network)) {
      Gradients gradients = training.computeGradients(data);
      assertEquals(loss.item(), gradients.loss(), 1e-12);
      assertArrayEquals(weights(Toy.plain()), weights(network));
      assertRefused(
          "\"0.weight\" is [8, 4], and its gradient is [4, 8]",
          () -> training.apply(gradients.map((name, g) -> g.t())));
      assertEquals(1, training.apply(gradients.map((name, g) -> g.mul(-2))).number());
      assertRefused("started with no data", training::trainStep);
    }
    network
        .parameters()
        .forEach(
            (name, value) ->
                assertArrayEquals(
                    p.get(name).add(p.get(name).grad()).toDoubleArray(),
                    value.toDoubleArray(),
                    1e-12));
  }

  /** The heap's present use would also count each thread's allocation buffer, whose size drifts. */
  private static long heapAfterCollection() {
    return ManagementFactory.getMemoryPoolMXBeans().stream()
        .filter(pool -> pool.getType() == MemoryType.HEAP)
        .mapToLong(pool -> pool.getCollectionUsage().getUsed())
        .sum();
  }

  @Test
  void theHeapDoesNotGrowWithTheSteps() {
    Map<Long, Long> used = new HashMap<>();
    Toy.trainer()
        .maxSteps(2000)
        .clipNorm(1)
        .onStep(
            step -> {
              if (step.number() == 200 || step.number() == 2000) {
                // The second collection takes what the first one's cleaners let go.
                for (int i = 0; i < 3; i++) {
                  System.gc();
                  used.merge(step.number(), heapAfterCollection(), Math::min);
                }
              }
            })
        .fit(Toy.network(), Toy.rows(1, 4000));
    // The allowance is for the JVM's own tables, and is under 40 bytes a step.
    assertTrue(used.get(2000L) - used.get(200L) < 64 << 10, used.toString());
  }

  @Test
  void givenGradientsAreCheckedUpToTheLastParameter() {
    try (Training training = Toy.trainer().start(Toy.plain())) {
      Gradients spoiled =
          training
              .computeGradients(Toy.rows(1, 8))
              .map((name, own) -> name.equals("2.bias") ? own.div(0) : own);
      Toy.assertRefused("\"2.bias\" is not finite", () -> training.apply(spoiled));
    }
  }
}
