package kindling.spark.train;

import static kindling.nn.Layers.linear;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.Serializable;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.DataException;
import kindling.KindlingException;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.spark.Sessions;
import kindling.spark.tensor.DistributedTensor;
import kindling.tensor.Tensor;
import kindling.train.EarlyStopping;
import kindling.train.Metric;
import kindling.train.Trainer;
import kindling.train.Training;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Validation and evaluation inside the workers. */
@Timeout(120)
class SparkValidationTest {
  private static final AtomicInteger CALLS = new AtomicInteger();
  private static final Map<Long, Integer> CALLS_BY_TASK = new ConcurrentHashMap<>();
  private static final AtomicBoolean STALLED = new AtomicBoolean();
  private static volatile CountDownLatch gate;
  private static SparkSession spark;

  private final Fits data = Fits.of(50);
  private final Fits held = Fits.of(37);

  @BeforeAll
  static void start() {
    spark = Sessions.shared(Sessions.KRYO);
  }

  @AfterEach
  void nothingStaysCached() {
    Stream.of("stepDeadline", "timeout", "aggregatorBytes")
        .forEach(key -> spark.conf().unset("spark.kindling." + key));
    CALLS.set(0);
    assertTrue(spark.sparkContext().getPersistentRDDs().isEmpty());
  }

  private interface Hook extends Serializable {
    void run() throws InterruptedException;
  }

  /**
   * A digest of the outputs that depends on the order of merges, and on all of a state's values.
   */
  private record Digest(int size, Hook inWorkers) implements Metric {
    @Override
    public String name() {
      return "digest";
    }

    @Override
    public double[] measure(Tensor output, Tensor target, Tensor weights) {
      try {
        if (TaskContext.get() != null) {
          inWorkers.run();
        }
      } catch (InterruptedException e) {
        throw new IllegalStateException(e);
      }
      double sum = output.sum().item();
      return IntStream.range(0, size).mapToDouble(i -> sum + i).toArray();
    }

    @Override
    public double[] merge(double[] a, double[] b) {
      return IntStream.range(0, size).mapToDouble(i -> a[i] * 0.9 + b[i]).toArray();
    }

    @Override
    public double value(double[] state) {
      return Arrays.hashCode(state);
    }
  }

  private void assertEvaluatesAsLocally(Trainer trainer, Fits rows, int partitions) {
    assertEquals(
        Outcome.figures(trainer.evaluate(Fits.network(), rows.named())),
        Outcome.figures(
            SparkTrainer.of(trainer)
                .clock(TestClock.stopped())
                .evaluate(Fits.network(), rows.frame(spark, partitions))));
  }

  @Test
  void metricsEarlyStoppingAndHistoryAreTheLocalOnes() {
    Trainer trainer =
        Fits.trainer()
            .epochs(40)
            .validateEvery(3)
            .metrics(Metric.accuracy(), Metric.macroF1(), new Digest(2, () -> {}))
            .earlyStopping(EarlyStopping.patience(2));
    assertTrue(trainer.fit(Fits.network(), data.named(), held.named()).stoppedEarly());
    Outcome local = Outcome.of(Fits.network(), net -> trainer.fit(net, data.named(), held.named()));
    SparkTrainer onSpark = SparkTrainer.of(trainer);
    assertEquals(
        local,
        Outcome.of(
            Fits.network(), net -> onSpark.fit(net, data.frame(spark, 3), held.frame(spark, 7))));
    assertEquals(
        local,
        Outcome.of(
            Fits.network(),
            net ->
                onSpark.fit(
                    net,
                    blocks(data.x(), 7),
                    blocks(data.y(), 20),
                    blocks(held.x(), 37),
                    blocks(held.y(), 5))));
    assertEquals(
        Outcome.figures(trainer.evaluate(Fits.network(), held.named())),
        Outcome.figures(
            onSpark.evaluate(Fits.network(), blocks(held.x(), 9), blocks(held.y(), 5))));
  }

  private static DistributedTensor blocks(Tensor x, long rows) {
    long[] shape = x.shape();
    shape[0] = rows;
    return DistributedTensor.of(spark, x, shape);
  }

  @Test
  void trainingAndValidationMayHaveAnyPartitions() {
    Dataset<Row> four = spark.range(0, 4, 1, 2).selectExpr("id features", "2 * id + 1 label");
    assertEquals(7 * 7, validationLoss(four.filter("features < 3"), four.filter("features = 3")));
    Dataset<Row> ten = spark.range(0, 10, 1, 1).selectExpr("id features", "id label");
    assertEquals(285 / 10.0, validationLoss(four.repartition(4), ten));
  }

  /** Of a network whose output stays as good as zero. */
  private static double validationLoss(Dataset<Row> training, Dataset<Row> validation) {
    Network network = Network.of(1, linear(1, 1));
    network.parameters().values().forEach(parameter -> parameter.fillInPlace(0));
    return SparkTrainer.of(Trainer.of(Loss.mse(), Optimizer.sgd(1e-20)))
        .fit(network, training, validation)
        .validations()
        .get(0)
        .loss();
  }

  @Test
  void evaluationTakesShortBatchesEmptyShardsAndPartitionsAndNoRows() {
    Trainer trainer = Fits.trainer().metrics(Metric.topK(2), new Digest(1, () -> {}));
    assertEvaluatesAsLocally(trainer, Fits.of(5), 20);
    // Two windows.
    assertEvaluatesAsLocally(trainer.batchSize(3).shards(3), Fits.of(200), 2);
    assertEquals(
        List.of(0L, Double.NaN, Map.of(Metric.topK(2).name(), Double.NaN, "digest", Double.NaN)),
        Outcome.figures(
            SparkTrainer.of(trainer).evaluate(Fits.network(), held.frame(spark, 2).limit(0))));
  }

  @Test
  void aLargeStateArrivesInChunks() {
    spark.conf().set("spark.kindling.aggregatorBytes", "1");
    assertEvaluatesAsLocally(Fits.trainer().metrics(new Digest(150_000, () -> {})), held, 2);
  }

  @Test
  void badValidationRowsAreRefusedBeforeTheFirstStep() {
    Dataset<Row> good = spark.range(0, 20, 1, 3).selectExpr("id features", "0 label");
    SparkTrainer trainer = SparkTrainer.of(Fits.trainer().onStep(step -> CALLS.incrementAndGet()));
    Map.of(
            good.limit(0), "there are no rows to validate on",
            good.selectExpr("features", "2 label"),
                "label 2 in column \"label\" is outside 0..1: the network has 2 outputs",
            good.drop("label"),
                "validation: there is no column \"label\"; the frame has [features]",
            good.selectExpr("nullif(features, 8) features", "label"),
                "validation row 9: column \"features\" holds null; drop such rows or fill them in")
        .forEach(
            (bad, message) ->
                assertEquals(
                    message,
                    assertThrows(
                            DataException.class,
                            () -> trainer.fit(Network.of(1, linear(1, 2)), good, bad))
                        .getMessage()));
    assertEquals(0, CALLS.get());
  }

  @Test
  void aMetricsErrorReachesTheCallerOnceAndTheLoopCanGoOn() {
    Hook once =
        () -> {
          if (CALLS.incrementAndGet() == 1) {
            throw new ArithmeticException("broken metric");
          }
        };
    SparkTrainer trainer =
        SparkTrainer.of(Fits.trainer().validateEvery(1).metrics(new Digest(1, once)));
    Network network = Fits.network();
    try (Training training = trainer.start(network, data.frame(spark, 2), held.frame(spark, 2))) {
      assertEquals(
          "broken metric",
          assertThrows(ArithmeticException.class, training::trainStep).getMessage());
      training.trainStep();
      assertEquals(
          Fits.trainer().evaluate(network, held.named()).loss(),
          training.history().validations().get(0).loss());
    }
  }

  @Test
  void aMetricThatCannotTravelIsRefusedByClass() {
    SparkTrainer trainer =
        SparkTrainer.of(Fits.trainer().metrics(new Digest(1, () -> data.x().fillInPlace(0))));
    Dataset<Row> frame = data.frame(spark, 1);
    String message =
        assertThrows(KindlingException.class, () -> trainer.fit(Fits.network(), frame, frame))
            .getMessage();
    assertTrue(
        message.contains("a metric cannot be sent")
            && message.contains(SparkValidationTest.class.getName()),
        message);
  }

  @Test
  void aKilledWorkersShardsCountOnce() {
    Hook dying =
        () -> {
          if (CALLS.incrementAndGet() == 5) {
            spark.sparkContext().killTaskAttempt(TaskContext.get().taskAttemptId(), true, "a test");
            Thread.sleep(Long.MAX_VALUE);
          }
        };
    assertEvaluatesAsLocally(Fits.trainer().metrics(new Digest(1, dying)), held, 2);
    // There are ten batches.
    assertTrue(CALLS.get() > 10);
  }

  /** Only the worker with the first shards has a fifth batch, and by then it has sent a shard. */
  @ParameterizedTest
  @ValueSource(ints = {1, 5})
  void aStalledWorkersShardsAreDealtAgainAndItsLateAnswerIsIgnored(int batch) {
    gate = new CountDownLatch(1);
    STALLED.set(false);
    // Of the ten batches, only ones that are measured again can open the gate.
    Hook stalling =
        () -> {
          int own = CALLS_BY_TASK.merge(TaskContext.get().taskAttemptId(), 1, Integer::sum);
          if (CALLS.incrementAndGet() == 11) {
            gate.countDown();
          } else if (own == batch && !STALLED.getAndSet(true)) {
            TestClock.skipWaits();
            assertTrue(gate.await(60, TimeUnit.SECONDS));
          }
        };
    assertEvaluatesAsLocally(Fits.trainer().metrics(new Digest(1, stalling)), held, 2);
    assertEquals(0, gate.getCount());
  }

  @Test
  void theTimeoutLimitsSilenceAndNotTheWholeEvaluation() {
    // Each shard takes far longer than the timeout of ten minutes.
    Hook slow = () -> TestClock.advance(Duration.ofMinutes(1));
    assertEvaluatesAsLocally(
        Fits.trainer().batchSize(2).shards(2).metrics(new Digest(1, slow)), data, 2);

    Hook silent =
        () -> {
          TestClock.advance(Duration.ofMinutes(11));
          new CountDownLatch(1).await();
        };
    SparkTrainer stuck =
        SparkTrainer.of(Fits.trainer().shards(1).metrics(new Digest(1, silent)))
            .clock(TestClock.stopped());
    String message =
        assertThrows(
                KindlingException.class, () -> stuck.evaluate(Fits.network(), held.frame(spark, 1)))
            .getMessage();
    assertTrue(message.startsWith("the evaluation has waited for"), message);
  }
}
