package kindling.train;

import static kindling.nn.Layers.concat;
import static kindling.nn.Layers.embedding;
import static kindling.nn.Layers.embeddingBag;
import static kindling.nn.Layers.flatten;
import static kindling.nn.Layers.hashedEmbedding;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.sequential;
import static kindling.train.Toy.assertRefused;
import static kindling.train.Toy.weights;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.Device;
import kindling.fixtures.Answers;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.tensor.Rng;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SparseTablesTest {
  private static final NamedTensors ROWS = rows(1, 60);

  @TempDir Path folder;

  /** Ids below 40, for tables of 50 rows. */
  private static NamedTensors rows(long seed, long count) {
    return NamedTensors.of(
        "features",
        Tensor.of(new Random(seed).longs(2 * count, 0, 40).toArray(), count, 2),
        "label",
        Tensor.randn(Rng.of(seed), count, 1));
  }

  private static Network network(boolean sparse) {
    return Network.of(
            1,
            concat(
                sequential(embedding(50, 3).paddingIndex(2).sparse(sparse), flatten()),
                sequential(hashedEmbedding(50, 2).sparse(sparse), flatten()),
                embeddingBag(50, 2).sparse(sparse)),
            linear(12, 1))
        .to(DType.F64);
  }

  private static Trainer trainer(Optimizer optimizer) {
    return Trainer.of(Loss.mse(), optimizer).batchSize(8).shards(3).epochs(3);
  }

  private static Tensor wave(long count) {
    return Tensor.on(Device.CPU, DType.F64).arange(count);
  }

  /** The answers are from make_objective_fixtures.py. */
  @Test
  void tablesEndWhereThoseOfPyTorchsSparseOptimizersDo() {
    Answers answers = Answers.read(SparseTablesTest.class, "sparse-tables.json");
    NamedTensors rows =
        NamedTensors.of(
            "features",
            Tensor.of(LongStream.range(0, 48).map(i -> i * i / 7 % 11).toArray(), 24, 2),
            "label",
            wave(48).sin().reshape(24, 2));
    Loss ofSums = (output, target) -> Loss.mse().perExample(output.sum(1), target);
    Map.of(
            "sgd", Optimizer.sgd(0.1),
            "adam", Optimizer.adam(0.1),
            "adam everything", Optimizer.adam(0.1).betas(0.8, 0.9).epsilon(1e-2),
            "adagrad", Optimizer.adagrad(0.1))
        .forEach(
            (name, optimizer) -> {
              for (DType dtype : List.of(DType.F32, DType.F64)) {
                Network table = Network.of(1, embedding(12, 2).sparse(true)).to(dtype);
                table.loadWeights(Map.of("0.weight", wave(24).cos().reshape(12, 2).to(dtype)));
                Trainer.of(ofSums, optimizer)
                    .batchSize(4)
                    .shards(2)
                    .shuffle(false)
                    .fit(table, rows);
                assertArrayEquals(
                    answers.get(name).numbers("table"),
                    weights(table),
                    dtype == DType.F32 ? 2e-6 : 1e-13,
                    name);
              }
            });
  }

  @Test
  void whereZeroGradientsChangeNothingASparseTableTrainsAsADenseOne() {
    Trainer sgd = trainer(Optimizer.sgd(0.1));
    for (Trainer trainer :
        List.of(
            sgd,
            sgd.accumulate(3),
            sgd.clipNorm(0.3),
            sgd.clipValue(0.02),
            sgd.recomputeActivations(true),
            trainer(Optimizer.adagrad(0.1)),
            trainer(Optimizer.adagrad(0.1).rowWise(true)))) {
      Network dense = network(false);
      Network sparse = network(true);
      sparse.loadWeights(dense.parameters());
      trainer.fit(dense, ROWS);
      trainer.fit(sparse, ROWS);
      assertArrayEquals(weights(dense), weights(sparse), 1e-12);
    }
  }

  @Test
  void rowWiseAdagradDividesByTheRootOfARowsMeanSquare() {
    Tensor weight = Tensor.zeros(2, 2);
    Optimizer.adagrad(1)
        .rowWise(true)
        .start(Map.of("w", weight))
        .step(Map.of("w", Tensor.of(new float[] {1, 7, 0, 0}, 2, 2)));
    assertArrayEquals(new float[] {-0.2f, -1.4f, 0, 0}, weight.toFloatArray(), 1e-6f);
  }

  @Test
  void noOptimizerDecaysOrMovesARowThatNoBatchHas() {
    for (Optimizer optimizer :
        List.of(
            Optimizer.adamW(0.1).weightDecay(0.5),
            Optimizer.sgd(0.1).momentum(0.9).weightDecay(0.5),
            Optimizer.rmsProp(0.1).momentum(0.5).weightDecay(0.5))) {
      Network network = Network.of(1, embeddingBag(50, 1).sparse(true));
      Tensor before = network.parameters().get("0.weight").copy();
      trainer(optimizer).movingAverage(0.9).fit(network, ROWS);
      Tensor changed = network.parameters().get("0.weight").ne(before);
      assertEquals(0, changed.narrow(0, 40, 10).sum().item());
      assertTrue(changed.sum().item() > 30);
    }
  }

  @Test
  void aStepByHandShowsTheRowsAndGivesTheSameBits() {
    Trainer trainer = trainer(Optimizer.adam(0.1));
    Network network = Network.of(1, embeddingBag(50, 1).sparse(true));
    Network whole = network.copy();
    NamedTensors batch =
        NamedTensors.of(
            "features", Tensor.of(new long[] {9, 4, 4, 30}, 2, 2), "label", Tensor.ones(2, 1));
    try (Training training = trainer.start(network)) {
      Gradients gradients = training.computeGradients(batch);
      SparseRows rows = gradients.sparse().get("0.weight");
      assertArrayEquals(new long[] {4, 9, 30}, rows.ids());
      assertArrayEquals(new double[] {-1, -0.5, -0.5}, rows.values().toDoubleArray(), 0.05);
      assertRefused("sparse()", () -> gradients.get("0.weight"));
      training.apply(gradients);
    }
    try (Training training = trainer.start(whole)) {
      training.trainStep(batch);
    }
    assertArrayEquals(weights(whole), weights(network));
  }

  @Test
  void aRowsGradientThatIsNotFiniteChangesNoWeight() {
    Network network = Network.of(1, embeddingBag(50, 1).sparse(true));
    double[] before = weights(network);
    Loss steep = (output, target) -> output.sub(output.detach()).sqrt().sum(1);
    assertRefused("0.weight", () -> Trainer.of(steep, Optimizer.sgd(1)).fit(network, ROWS));
    assertArrayEquals(before, weights(network));
  }

  @Test
  void aFitEndsWithTheTablesOfItsBestValidation() {
    Network network = network(true);
    List<double[]> seen = new ArrayList<>();
    History history =
        trainer(Optimizer.adam(0.02))
            .epochs(30)
            .validateEvery(2)
            .earlyStopping(EarlyStopping.patience(8))
            .onValidation(unused -> seen.add(weights(network)))
            .fit(
                network,
                ROWS,
                NamedTensors.of(
                    "features", ROWS.get("features"), "label", ROWS.get("label").mul(0.3)));
    int best = history.validations().indexOf(history.best().orElseThrow());
    assertTrue(best > 1 && history.stoppedEarly(), "the best of " + seen.size() + " is " + best);
    assertArrayEquals(seen.get(best), weights(network));
  }

  @Test
  void aResumedFitHasTheSameBits() {
    for (Optimizer optimizer : List.of(Optimizer.adam(0.1), Optimizer.adagrad(0.1).rowWise(true))) {
      Trainer trainer =
          trainer(optimizer).movingAverage(0.9).earlyStopping(EarlyStopping.patience(9));
      Network unbroken = network(true);
      trainer.fit(unbroken, ROWS, rows(2, 20));
      Trainer saving = trainer.checkpoints(folder.resolve(optimizer.getClass().getName()), 5);
      Trainer failing =
          saving.onStep(
              step -> {
                if (step.number() == 13) {
                  throw new IllegalStateException();
                }
              });
      assertThrows(
          IllegalStateException.class, () -> failing.fit(network(true), ROWS, rows(2, 20)));
      Network resumed = network(true);
      List<Step> steps = new ArrayList<>();
      saving.onStep(steps::add).fit(resumed, ROWS, rows(2, 20));
      assertEquals(11, steps.get(0).number());
      assertArrayEquals(weights(unbroken), weights(resumed));
    }
  }

  @Test
  void aSparseTableStartsSmallAndStaysSparseWhenItIsSaved() {
    Network network = Network.of(1, embeddingBag(5000, 1).sparse(true));
    assertEquals(0.01, network.parameters().get("0.weight").std().item(), 1e-3);
    network.save(folder.resolve("model"));
    try (Training training =
        trainer(Optimizer.sgd(1)).start(Network.load(folder.resolve("model")))) {
      assertEquals(1, training.computeGradients(ROWS).sparse().size());
    }
  }
}
