package kindling.spark.train;

import static kindling.nn.Layers.batchNorm;
import static kindling.nn.Layers.concat;
import static kindling.nn.Layers.conv2d;
import static kindling.nn.Layers.embedding;
import static kindling.nn.Layers.flatten;
import static kindling.nn.Layers.globalAvgPool;
import static kindling.nn.Layers.hashedEmbedding;
import static kindling.nn.Layers.input;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.lstm;
import static kindling.nn.Layers.meanOverTime;
import static kindling.nn.Layers.named;
import static kindling.nn.Layers.positions;
import static kindling.nn.Layers.relu;
import static kindling.nn.Layers.transformerBlock;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import kindling.DType;
import kindling.DataException;
import kindling.KindlingException;
import kindling.nn.Layer;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.Pass;
import kindling.optim.Optimizer;
import kindling.optim.Schedule;
import kindling.spark.Sessions;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.train.History;
import kindling.train.Metric;
import kindling.train.Trainer;
import kindling.train.Training;
import kindling.train.WarmStart;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Real networks, and the loop's features, give the local trainer's bits on Spark. */
@Timeout(120)
class LoopFeaturesTest {
  private static SparkSession spark;
  private final Fits data = Fits.of(50);

  @BeforeAll
  static void start() {
    spark = Sessions.shared();
  }

  @AfterEach
  void nothingStaysCached() {
    spark.conf().unset("spark.kindling.idleTimeout");
    assertTrue(spark.sparkContext().getPersistentRDDs().isEmpty());
  }

  private static Tensor ids(long seed, long bound, long... shape) {
    return Tensor.of(
        new Random(seed).longs(Arrays.stream(shape).reduce(1, (a, b) -> a * b), 0, bound).toArray(),
        shape);
  }

  /** Trains on the rows, and validates on their first nine. */
  private static void assertSameOnSpark(
      Trainer trainer, Network start, NamedTensors rows, String... inputs) {
    NamedTensors held = rows.narrow(0, 9);
    Outcome local = Outcome.of(start, net -> trainer.fit(net, rows, held));
    assertNotEquals(Arrays.toString(Fits.weights(start)), local.weights());
    assertEquals(
        local,
        Outcome.of(
            start,
            net ->
                SparkTrainer.of(trainer)
                    .inputCols(inputs)
                    .fit(net, Fits.frame(spark, rows, 3), Fits.frame(spark, held, 2))));
  }

  @Test
  void aCnnWithBatchNormTakesAShardForEvery64Rows() {
    Network cnn =
        Network.of(1, conv2d(1, 3, 3), batchNorm(3), relu(), globalAvgPool(), linear(3, 2));
    NamedTensors rows =
        NamedTensors.of("features", Tensor.randn(Rng.of(1), 230, 1, 5, 5), "label", ids(2, 2, 230));
    Trainer trainer =
        Trainer.of(Loss.crossEntropy(), Optimizer.adam(0.01)).batchSize(150).epochs(2);
    assertSameOnSpark(trainer, cnn, rows, "features");
    assertEquals(3, trainer.fit(cnn, rows).shards());
  }

  private record Twice(Layer norm) implements Layer {
    @Override
    public Tensor forward(Pass pass, Tensor x) {
      return pass.forward("norm", x).add(pass.forward("norm", x.mul(2)));
    }

    @Override
    public Map<String, Layer> children() {
      return Map.of("norm", norm);
    }
  }

  @Test
  void aBatchNormThatRunsTwiceMovesItsMomentsTwice() {
    Tensor x = Tensor.of(new float[] {7, 9, 11, 13}, 4, 1);
    Network network = Network.of(1, new Twice(batchNorm(1).momentum(0.5)));
    SparkTrainer.of(Trainer.of(Loss.mse(), Optimizer.sgd(0.1)).batchSize(4).shards(2))
        .fit(network, Fits.frame(spark, NamedTensors.of("features", x, "label", x), 1));
    assertEquals(12.5, network.statistics().get("0.norm.running_mean").item());
  }

  @Test
  void anInBatchLossRanksItemsAndRefusesAYesOrNo() {
    SparkTrainer trainer =
        SparkTrainer.of(
            Trainer.of(Loss.inBatchSoftmax(), Optimizer.sgd(0.1)).metrics(Metric.topK(3)));
    Tensor pairs = Tensor.of(new float[] {1, 1, 1, 2, 1, 3, 1, 4}, 4, 2);
    Dataset<Row> clicks =
        Fits.frame(spark, NamedTensors.of("features", pairs, "label", Tensor.ones(4)), 1);
    assertEquals(0.75, trainer.evaluate(Network.of(1, relu()), clicks).metric("top3"));
    Dataset<Row> mixed = clicks.selectExpr("features", "int(features[1] > 2) label");
    String message =
        assertThrows(DataException.class, () -> trainer.evaluate(Network.of(1, relu()), mixed))
            .getMessage();
    assertTrue(message.contains("takes item ids"), message);
  }

  @Test
  void anLstmWithLengthsTrainsUnshuffledInAccumulatedSteps() {
    Network lstm =
        Network.of(1, embedding(9, 4), lstm(4, 5).lengths("length").lastState(true), linear(5, 3));
    NamedTensors rows =
        NamedTensors.of(
            "features", ids(1, 9, 45, 6), "length", ids(2, 6, 45).add(1), "label", ids(3, 3, 45));
    assertSameOnSpark(
        Fits.trainer().batchSize(7).shards(3).shuffle(false).accumulate(3),
        lstm,
        rows,
        "features",
        "length");
  }

  @Test
  void aTransformerWithDropoutStopsAtItsStepLimit() {
    Network transformer =
        Network.of(
            1,
            embedding(9, 8),
            positions(5, 8),
            transformerBlock(8, 2, 16, true).dropout(0.2),
            meanOverTime(),
            linear(8, 3));
    NamedTensors rows = NamedTensors.of("features", ids(1, 9, 45, 5), "label", ids(3, 3, 45));
    assertSameOnSpark(
        Fits.trainer().maxSteps(5).schedule(Schedule.cosine()).clipNorm(0.5),
        transformer,
        rows,
        "features");
  }

  @Test
  void twoTowersTrainOnIdsThatNoFloatHolds() {
    Network towers =
        Network.of(
            1,
            concat(
                named("user", input("userId"), hashedEmbedding(50, 4)),
                named("item", input("itemId"), hashedEmbedding(50, 4))));
    NamedTensors rows =
        NamedTensors.of(
            "userId",
            ids(1, 30, 100).add(1L << 60),
            "itemId",
            ids(2, 30, 100).add(1 << 30).to(DType.I32));
    assertSameOnSpark(
        Trainer.of(Loss.inBatchSoftmax(), Optimizer.adam(0.01)).batchSize(70),
        towers,
        rows,
        "userId",
        "itemId");
  }

  @Test
  void largeIdsInDoublesAndVectorsAreNeverRounded() {
    Fits whole = new Fits(ids(1, 30, 20, 2).add(1 << 25), ids(2, 3, 20));
    Network narrow = Network.of(1, hashedEmbedding(50, 2), flatten(), linear(4, 3));
    Dataset<Row> doubles = Fits.frame(spark, whole.named().map(x -> x.to(DType.F64)), 2);
    for (Dataset<Row> frame : List.of(doubles, whole.frame(spark, 2))) {
      whole.assertSameBits(Fits.trainer(), narrow.to(DType.F64), frame);
      String message =
          assertThrows(
                  DataException.class, () -> SparkTrainer.of(Fits.trainer()).fit(narrow, frame))
              .getMessage();
      assertTrue(message.contains("give this input as integers"), message);
    }
  }

  @Test
  void weightsPerExampleCountAsTheyDoLocally() {
    NamedTensors rows =
        data.named().plus(NamedTensors.EXAMPLE_WEIGHT, ids(1, 4, 50).to(DType.F64).div(3));
    Dataset<Row> frame =
        Fits.frame(spark, rows, 3).withColumnRenamed(NamedTensors.EXAMPLE_WEIGHT, "w");
    Trainer trainer = Fits.trainer().metrics(Metric.accuracy());
    SparkTrainer weighted = SparkTrainer.of(trainer).weightCol("w");
    assertEquals(
        Outcome.of(Fits.network(), net -> trainer.fit(net, rows, data.named())),
        Outcome.of(Fits.network(), net -> weighted.fit(net, frame, frame.drop("w"))));
    assertEquals(
        Outcome.figures(trainer.evaluate(Fits.network(), rows)),
        Outcome.figures(weighted.evaluate(Fits.network(), frame)));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      null | null
      double("NaN") | NaN
      -2 | -2.0, and a weight must be at least zero
      -0.5d | -0.5, and a weight must be at least zero
      """)
  void aBadWeightIsRefusedWithItsRowAndColumn(String weight, String held) {
    Dataset<Row> frame =
        spark
            .range(0, 20, 1, 3)
            .selectExpr("id features", "0 label", "if(id = 12, " + weight + ", 1) w");
    String message =
        assertThrows(
                DataException.class,
                () ->
                    SparkTrainer.of(Fits.trainer())
                        .weightCol("w")
                        .fit(Network.of(1, linear(1, 2)), frame))
            .getMessage();
    assertTrue(message.startsWith("row 13: column \"w\" holds " + held), message);
  }

  @Test
  void aCheckpointResumesFromHereToSparkAndBack(@TempDir Path folder) {
    Fits held = Fits.of(9);
    Trainer plain = Fits.trainer().epochs(3).metrics(Metric.accuracy());
    Trainer saving = plain.checkpoints("bucket://" + folder, 2);
    Outcome unbroken =
        Outcome.of(Fits.network(), net -> plain.fit(net, data.named(), held.named()));
    List<Long> onSpark = new ArrayList<>();
    SparkTrainer trainer =
        SparkTrainer.of(
            saving.onStep(step -> onSpark.add(step.number())).stopWhen(step -> step.number() == 7));
    Function<Network, History> fit =
        net -> trainer.fit(net, data.frame(spark, 5), held.frame(spark, 2));

    saving.stopWhen(step -> step.number() == 3).fit(Fits.network(), data.named(), held.named());
    assertEquals(7, fit.apply(Fits.network()).steps());
    saving.stopWhen(step -> step.number() == 10).fit(Fits.network(), data.named(), held.named());
    assertEquals(unbroken, Outcome.of(Fits.network(), fit));
    assertEquals(List.of(4L, 5L, 6L, 7L, 11L, 12L), onSpark);

    List<String> jobs =
        Fits.jobs(spark, () -> assertEquals(unbroken, Outcome.of(Fits.network(), fit)));
    assertEquals(
        List.of(
            "Kindling: counting the training rows",
            "Kindling: laying out the training shards",
            "Kindling: counting the validation rows",
            "Kindling: laying out the validation shards",
            "Kindling: hashing the training shards",
            "Kindling: hashing the validation shards"),
        jobs.stream().distinct().toList());

    Trainer warm =
        Fits.trainer().warmStart(WarmStart.from("bucket://" + folder).withOptimizerState());
    held.assertSameBits(warm, Fits.network(), held.frame(spark, 2));
  }

  @Test
  void aCheckpointOfOtherDataIsRefused(@TempDir Path folder) {
    SparkTrainer trainer =
        SparkTrainer.of(Fits.trainer().maxSteps(1).checkpoints("bucket://" + folder, 2));
    Dataset<Row> frame = data.frame(spark, 2);
    Dataset<Row> other = frame.selectExpr("features", "2 - label label");
    trainer.fit(Fits.network(), frame, frame);
    String training =
        assertThrows(KindlingException.class, () -> trainer.fit(Fits.network(), other, frame))
            .getMessage();
    assertTrue(training.contains("prevents (the hash of input \"label\""), training);
    String validation =
        assertThrows(KindlingException.class, () -> trainer.fit(Fits.network(), frame, other))
            .getMessage();
    assertTrue(validation.contains("prevents (the hash of validation input \"label\""), validation);
  }

  @Test
  void anIdleLoopFreesItsSlotsAndItsTurnAndAnyThreadMayCloseIt() {
    spark.conf().set("spark.kindling.idleTimeout", "200ms");
    Dataset<Row> frame = data.frame(spark, 3);
    SparkTrainer trainer = SparkTrainer.of(Fits.trainer());
    Network network = Fits.network();
    Training training = inAnotherThread(() -> trainer.start(network, frame));
    training.trainStep();
    assertEquals(50, frame.count());
    training.apply(training.computeGradients());
    assertEquals(50, inAnotherThread(() -> trainer.evaluate(network, frame)).examples());
    training.trainStep();
    assertEquals(3, inAnotherThread(training::finish).steps());

    Network local = Fits.network();
    try (Training expected = Fits.trainer().start(local, data.named())) {
      expected.trainStep();
      expected.apply(expected.computeGradients());
      expected.trainStep();
    }
    assertArrayEquals(Fits.weights(local), Fits.weights(network));
  }

  @Test
  void loopsOfOneThreadHandOverAtOnceAndSoDoesOneThatIsClosed() {
    // Nothing here may wait for a fit to be found idle.
    spark.conf().set("spark.kindling.idleTimeout", "1h");
    Dataset<Row> frame = data.frame(spark, 3);
    SparkTrainer trainer = SparkTrainer.of(Fits.trainer());
    try (Training first = trainer.start(Fits.network(), frame);
        Training second = trainer.start(Fits.network(), frame)) {
      for (int step = 0; step < 2; step++) {
        assertEquals(first.trainStep().loss(), second.trainStep().loss());
      }
    }
    assertEquals(50, inAnotherThread(() -> trainer.evaluate(Fits.network(), frame)).examples());
  }

  private static <T> T inAnotherThread(Supplier<T> work) {
    return CompletableFuture.supplyAsync(work, task -> new Thread(task).start())
        .orTimeout(60, TimeUnit.SECONDS)
        .join();
  }
}
