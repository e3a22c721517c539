package kindling.spark.train;

import static kindling.nn.Layers.linear;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.ObjectOutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import kindling.KindlingException;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.spark.Sessions;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.train.internal.data.RowIndex;
import kindling.spark.train.internal.data.RowSource;
import kindling.spark.train.internal.driver.FitContext;
import kindling.spark.train.internal.jobs.CancellationWatch;
import kindling.spark.train.internal.jobs.ContextLock;
import kindling.spark.train.internal.jobs.Failures;
import kindling.spark.train.internal.jobs.FitClock;
import kindling.spark.train.internal.jobs.FitConfig;
import kindling.spark.train.internal.jobs.JobLabel;
import kindling.tensor.Tensor;
import kindling.train.Metric;
import kindling.train.Trainer;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.VoidFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Fits that are held up, starved or cut off, in local mode with Java serialization. */
@Timeout(120)
class DisturbedFitTest {
  private static final AtomicInteger CALLS = new AtomicInteger();
  private static volatile CountDownLatch gate;

  private final Fits data = Fits.of(90);

  @Test
  void oneSlotIsEnoughForAnyNumberOfShards() throws IOException {
    try (SparkSession spark = Sessions.of("local[1]")) {
      Fits.assertSameBitsWhateverTheSizes(spark, 6);
    }
  }

  @Test
  void manyWorkersShareABudgetOfOneChunk() throws IOException {
    try (SparkSession spark =
        Sessions.of("local[5]", Map.of("spark.kindling.aggregatorBytes", "1"))) {
      Network wide = Network.of(1, linear(Fits.WIDTH, 9000), linear(9000, 3));
      data.assertSameBits(Fits.trainer().shards(13), wide, data.frame(spark, 3));
    }
  }

  @Test
  void aStalledWorkersShardsAreDealtAgainAndItsLateAnswerIsIgnored() throws IOException {
    Loss stalling =
        (output, target) -> {
          if (TaskContext.get() != null && CALLS.incrementAndGet() == 20) {
            TestClock.skipWaits();
            pass(gate);
          }
          return Loss.crossEntropy().perExample(output, target);
        };
    Trainer trainer = Trainer.of(stalling, Optimizer.adam(0.01)).epochs(6).batchSize(16).shards(4);
    float[] expected = data.local(trainer, Fits.network());
    CALLS.set(0);
    gate = new CountDownLatch(1);
    // Only steps that were made without the stalled worker can open its gate.
    Trainer releasing =
        trainer.onStep(
            step -> {
              if (step.number() == 15) {
                gate.countDown();
              }
            });
    SparkSession spark = Sessions.shared();
    assertArrayEquals(
        expected,
        Fits.onSpark(
            SparkTrainer.of(releasing).clock(TestClock.stopped()),
            Fits.network(),
            data.frame(spark, 3)));
    assertTrue(CALLS.get() > 20);
  }

  @Test
  void aRoundThatKeepsMovingMayOutlastTheTimeout() {
    Loss slow =
        (output, target) -> {
          if (TaskContext.get() != null) {
            CALLS.incrementAndGet();
            TestClock.advance(Duration.ofSeconds(10));
            // The driver gets time to hear of the batch.
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10));
          }
          return Loss.crossEntropy().perExample(output, target);
        };
    Trainer trainer = Trainer.of(slow, Optimizer.adam(0.01)).batchSize(1).shards(1).localSteps(90);
    CALLS.set(0);
    assertArrayEquals(
        data.local(trainer, Fits.network()),
        Fits.onSpark(
            SparkTrainer.of(trainer).clock(TestClock.stopped()),
            Fits.network(),
            data.frame(Sessions.shared(), 3)));
    assertEquals(90, CALLS.get());
  }

  /** Stalls the first batches that workers measure. */
  private record Stalling(int batches) implements Metric {
    @Override
    public String name() {
      return "rows";
    }

    @Override
    public double[] measure(Tensor output, Tensor target, Tensor weights) {
      if (CALLS.incrementAndGet() <= batches) {
        TestClock.skipWaits();
        pass(gate);
      }
      return new double[] {output.size(0)};
    }

    @Override
    public double value(double[] state) {
      return state[0];
    }
  }

  static void pass(CountDownLatch latch) {
    try {
      assertTrue(latch.await(60, TimeUnit.SECONDS));
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  /** A deadline that doubled with each of them would pass the timeout. */
  @Test
  void aValidationOutlivesManyStalledWorkers() throws IOException {
    CALLS.set(0);
    gate = new CountDownLatch(1);
    try (SparkSession spark = Sessions.of("local[7]", Map.of("spark.kindling.timeout", "6min"))) {
      SparkTrainer trainer =
          SparkTrainer.of(Fits.trainer().shards(7).metrics(new Stalling(5)))
              .clock(TestClock.stopped());
      assertEquals(
          Map.of("rows", 90.0), trainer.evaluate(Fits.network(), data.frame(spark, 2)).metrics());
    } finally {
      gate.countDown();
    }
  }

  /** The scheduler serializes a job's function, and so this one holds it up. */
  private static final class Obstacle implements VoidFunction<Integer> {
    private static final long serialVersionUID = 1;

    @Override
    public void call(Integer row) {}

    private void writeObject(ObjectOutputStream out) throws IOException {
      if (Thread.currentThread().getName().contains("dag-scheduler")) {
        CALLS.incrementAndGet();
        pass(gate);
      }
      out.defaultWriteObject();
    }
  }

  @Test
  void aCancellationCountsHoweverLateTheSchedulerComesToIt() throws Exception {
    CALLS.set(0);
    gate = new CountDownLatch(1);
    SparkSession spark = Sessions.shared();
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    CancellationWatch watch = new CancellationWatch(context.sc());
    context.setJobGroup("fit", "a fit");
    watch.followThisThread();
    context.clearJobGroup();
    Future<Void> obstacle = context.parallelize(List.of(1), 1).foreachAsync(new Obstacle());
    context.cancelJobGroup("fit");
    watch.followThisThread();
    gate.countDown();
    // The scheduler takes its events in order.
    obstacle.get();
    assertEquals(1, CALLS.get());
    String message = assertThrows(KindlingException.class, watch::check).getMessage();
    assertTrue(message.contains("cancelled"), message);
    watch.check();
    watch.close();
  }

  @Test
  void aListenerMayRunASparkJob() throws IOException {
    SparkSession spark = Sessions.shared();
    spark.conf().set("spark.kindling.idleTimeout", "300ms");
    List<Long> counts = new ArrayList<>();
    Trainer counting =
        Fits.trainer()
            .onStep(
                step -> {
                  if (step.number() % 5 == 0) {
                    counts.add(spark.range(step.number()).count());
                  }
                });
    assertArrayEquals(
        data.local(Fits.trainer(), Fits.network()),
        Fits.onSpark(SparkTrainer.of(counting), Fits.network(), data.frame(spark, 3)));
    assertEquals(List.of(5L, 10L), counts);
  }

  @Test
  void cancellingOrInterruptingEndsTheFitAndFreesTheSlots() throws IOException {
    SparkSession spark = Sessions.shared();
    Dataset<Row> frame = data.frame(spark, 3);
    spark.sparkContext().setJobGroup("fit", "a fit", false);
    for (Runnable stop :
        List.<Runnable>of(
            () -> spark.sparkContext().cancelJobGroup("fit"), Thread.currentThread()::interrupt)) {
      Trainer endless =
          Fits.trainer()
              .epochs(Integer.MAX_VALUE)
              .onStep(
                  step -> {
                    if (step.number() == 3) {
                      stop.run();
                    }
                  });
      String message =
          assertThrows(
                  KindlingException.class,
                  () -> SparkTrainer.of(endless).fit(Fits.network(), frame))
              .getMessage();
      assertTrue(message.contains(Thread.interrupted() ? "interrupted" : "cancelled"), message);
      assertEquals(90, frame.count());
      assertTrue(spark.sparkContext().getPersistentRDDs().isEmpty());
    }
  }

  @Test
  void aCancellationBetweenTwoJobsOfTheLayoutEndsTheFit() throws IOException {
    SparkSession spark = Sessions.shared();
    SparkContext context = spark.sparkContext();
    context.setJobGroup("fit", "a fit", false);
    FitContext fit =
        FitContext.of(
            Fits.trainer(), Fits.network(), context, FitConfig.of(spark, FitClock.SYSTEM), 2);
    gate = new CountDownLatch(1);
    Supplier<Long> twoJobs =
        () -> {
          assertEquals(3, spark.range(3).count());
          context.cancelJobGroup("fit");
          return spark.range(1).javaRDD().filter(row -> gate.await(1, TimeUnit.HOURS)).count();
        };
    Supplier<Long> layout =
        () -> fit.supervise("layout", () -> JobLabel.run(context, "layout", twoJobs));
    String message =
        assertThrows(KindlingException.class, () -> fit.lock().during(layout)).getMessage();
    assertTrue(message.contains("cancelled job group fit"), message);
    fit.lock().end(() -> {});
  }

  @Test
  void aFitWaitsForItsTurnOnlyWhileTheHolderMakesProgress() throws IOException {
    SparkSession spark = Sessions.shared();
    AtomicLong minutes = new AtomicLong();
    ContextLock holder =
        new ContextLock(
            spark.sparkContext(),
            FitConfig.of(spark, () -> TimeUnit.MINUTES.toNanos(minutes.get())));
    // Each look at the waiter's clock takes six minutes, and the holder works for the first hour.
    FitClock hurried =
        () -> {
          if (minutes.addAndGet(6) <= 60) {
            holder.noteProgress();
          }
          return TimeUnit.MINUTES.toNanos(minutes.get());
        };
    ContextLock waiter = new ContextLock(spark.sparkContext(), FitConfig.of(spark, hurried));
    String message =
        holder
            .during(() -> assertThrows(KindlingException.class, () -> waiter.during(() -> 0)))
            .getMessage();
    assertTrue(message.contains("has made no progress for 600.0 s"), message);
    assertEquals(72, minutes.get());
    List.of(holder, waiter).forEach(lock -> lock.end(() -> {}));
  }

  @Test
  void aFitComputesTheLostBlocksOfADeepExpressionAgain() throws IOException {
    SparkSession spark = Sessions.shared();
    DistributedTensor x = DistributedTensor.of(spark, data.x(), 30, Fits.WIDTH);
    for (int i = 0; i < 50; i++) {
      x = x.neg();
    }
    CALLS.set(0);
    // The labels are counted after the features, and before either is shuffled.
    DistributedTensor y =
        DistributedTensor.of(spark, data.y())
            .mapBlocks(
                block -> {
                  if (CALLS.incrementAndGet() == 1) {
                    JavaSparkContext.fromSparkContext(
                            SparkSession.getDefaultSession().get().sparkContext())
                        .getPersistentRDDs()
                        .values()
                        .stream()
                        .filter(rdd -> !rdd.name().contains("label"))
                        .forEach(rdd -> SparkEnv.get().blockManager().removeRdd(rdd.id()));
                  }
                  return block;
                });
    Network network = Fits.network();
    SparkTrainer.of(Fits.trainer()).fit(network, x, y);
    assertArrayEquals(data.local(Fits.trainer(), Fits.network()), Fits.weights(network));
    assertEquals(2, CALLS.get());
  }

  @Test
  void inputThatChangesWhenComputedAgainIsRefused() throws IOException {
    SparkSession spark = Sessions.shared();
    JavaRDD<Object> records =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(List.of(0), 1)
            .flatMap(
                unused -> {
                  byte first = (byte) (CALLS.incrementAndGet() % 2);
                  return List.<Object>of(new byte[] {first}, new byte[] {(byte) (1 - first)})
                      .iterator();
                });
    RowIndex index = RowIndex.build(new RowSource(List.of(), records, () -> {}));
    Exception failure = assertThrows(Exception.class, () -> index.numbered().count());
    assertTrue(
        Failures.ofJob("counting", failure)
            .getMessage()
            .endsWith("sort the input by a unique key, or checkpoint it"));
  }
}
