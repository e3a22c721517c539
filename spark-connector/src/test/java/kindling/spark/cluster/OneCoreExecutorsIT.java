package kindling.spark.cluster;

import static kindling.nn.Layers.concat;
import static kindling.nn.Layers.embedding;
import static kindling.nn.Layers.input;
import static kindling.nn.Layers.sequential;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.awt.image.BufferedImage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import javax.imageio.ImageIO;
import kindling.DataException;
import kindling.KindlingException;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.RawInput;
import kindling.optim.Optimizer;
import kindling.pretrained.Pretrained;
import kindling.spark.cluster.Tripwire.Visit;
import kindling.spark.train.SparkTrainer;
import kindling.tensor.Tensor;
import kindling.train.Trainer;
import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.scheduler.TaskInfo;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Two executors of one core, so fewer slots than shards, with Spark's own limits on failures. */
class OneCoreExecutorsIT extends SharedCluster {
  /** What the product promises. */
  private static final Duration PROMPTLY = Duration.ofSeconds(5);

  enum Stop {
    CANCEL("cancelled", BackgroundFit::cancel),
    INTERRUPT("interrupted", BackgroundFit::interrupt);

    final String word;

    @SuppressWarnings("ImmutableEnumChecker")
    final Consumer<BackgroundFit> action;

    Stop(String word, Consumer<BackgroundFit> action) {
      this.word = word;
      this.action = action;
    }
  }

  @Override
  Cluster startCluster() {
    return Cluster.start(kind, 2, 1, Map.of());
  }

  @ParameterizedTest
  @EnumSource
  @Tag("quick")
  void aKilledExecutorChangesNoBit(Phase phase) {
    BackgroundFit fit = BackgroundFit.heldIn(phase, spark, problem);
    Jvms.kill(List.of(holder(phase)));
    assertEquals(problem.undisturbed(), fit.outcome());
    assertTasksWereLost();
  }

  @ParameterizedTest
  @ValueSource(strings = {"bert", "resnet"})
  @Tag("quick")
  void aKilledExecutorChangesNoBitOfAFineTune(String name) throws IOException {
    Pretrained loaded = Pretrained.load("../models/src/test/resources/pretrained/" + name);
    boolean isText = loaded.kind() == RawInput.Kind.TEXT;
    Pretrained model = isText ? loaded : loaded.imageInput(loaded.imageInput().augmented());
    List<Row> rows = new ArrayList<>();
    for (int i = 0; i < 32; i++) {
      BufferedImage image = new BufferedImage(12, 12, BufferedImage.TYPE_INT_RGB);
      image.setRGB(i % 12, i / 12, 0xFF8040);
      ByteArrayOutputStream file = new ByteArrayOutputStream();
      ImageIO.write(image, "png", file);
      rows.add(RowFactory.create(isText ? "a b ".repeat(i % 5) + "h" : file.toByteArray(), i % 3));
    }
    Dataset<Row> frame =
        spark.createDataFrame(
            rows, StructType.fromDDL("features " + (isText ? "string" : "binary") + ", label int"));
    Trainer trainer =
        Trainer.of(Loss.crossEntropy(), Optimizer.adam(0.01)).batchSize(8).shards(2).epochs(2);
    Network calm = model.classifier(3);
    SparkTrainer.of(trainer).fit(calm, frame);
    Network disturbed = model.classifier(3);
    SparkTrainer.of(
            trainer.onStep(
                step -> {
                  if (step.number() == 3) {
                    Jvms.kill(cluster.executors().subList(0, 1));
                  }
                }))
        .fit(disturbed, frame);
    calm.parameters()
        .forEach(
            (key, value) ->
                assertArrayEquals(
                    value.toFloatArray(), disturbed.parameters().get(key).toFloatArray(), key));
  }

  @Test
  @Tag("quick")
  void aKilledExecutorChangesNoBitOfSparseTowers() {
    Dataset<Row> clicks = spark.range(0, 200, 1, 2).selectExpr("id * id % 91 user", "id % 17 item");
    Tensor ids = Tensor.arange(200);
    Network calm =
        Network.of(
            1,
            concat(
                sequential(input("user"), embedding(91, 4).sparse(true)),
                sequential(input("item"), embedding(17, 4).sparse(true))));
    Network disturbed = calm.copy();
    Trainer trainer =
        Trainer.of(Loss.inBatchSoftmax(), Optimizer.adam(0.01)).batchSize(32).shards(4);
    trainer.fit(
        calm, NamedTensors.of("user", ids.square().remainder(91), "item", ids.remainder(17)));
    SparkTrainer.of(
            trainer.onStep(
                step -> {
                  if (step.number() == 3) {
                    Jvms.kill(cluster.executors().subList(0, 1));
                  }
                }))
        .inputCols("user", "item")
        .fit(disturbed, clicks);
    assertEquals(Problem.bits(calm), Problem.bits(disturbed));
  }

  @Test
  @Tag("quick")
  void losingAllExecutorsChangesNoBit() {
    BackgroundFit fit = BackgroundFit.heldIn(Phase.STEP, spark, problem);
    List<ProcessHandle> all = cluster.executors();
    assertEquals(2, all.size());
    Jvms.kill(all);
    assertEquals(problem.undisturbed(), fit.outcome());
    assertEquals(8, problem.wire(Phase.LAYOUT).visits().size(), "the input is read twice");
  }

  /** In a step, it holds cached shards and the shuffle files from which they could be made. */
  @ParameterizedTest
  @EnumSource(names = {"LAYOUT", "STEP"})
  void aFrozenExecutorChangesNoBit(Phase phase) {
    spark.conf().set("spark.kindling.stepDeadline", "1s");
    BackgroundFit fit = BackgroundFit.heldIn(phase, spark, problem);
    ProcessHandle frozen = holder(phase);
    Jvms.freeze(frozen);
    try {
      assertEquals(problem.undisturbed(), fit.outcome());
      assertFalse(problem.wire(phase).holderHasLeft());
    } finally {
      Jvms.kill(List.of(frozen));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"STEP", "VALIDATION"})
  @Tag("quick")
  void aStalledWorkersLateAnswerChangesNoBit(Phase phase) {
    spark.conf().set("spark.kindling.stepDeadline", "500ms");
    Tripwire wire = problem.wire(phase);
    // Only steps that were made without the stalled worker can release it.
    Trainer releasing =
        problem
            .trainer()
            .onStep(
                step -> {
                  if (step.number() == Problem.STEPS - 4) {
                    wire.release();
                    Waits.until("the stalled worker goes on", wire::holderHasLeft);
                  }
                });
    BackgroundFit fit =
        BackgroundFit.start(
            spark, BackgroundFit.arming(phase, problem, releasing), problem.training(spark));
    assertEquals(problem.undisturbed(), fit.outcome());
    assertTrue(wire.holderHasLeft());
  }

  @Test
  void slotsThatComeBackAreUsed() {
    Tripwire steps = problem.wire(Phase.STEP);
    try (Blocker other = new Blocker(cluster, 1, folder)) {
      Trainer trainer =
          problem
              .trainer()
              .epochs(1000)
              .stopWhen(step -> steps.visits().stream().distinct().count() > 1);
      BackgroundFit fit =
          BackgroundFit.start(
              spark, BackgroundFit.arming(Phase.STEP, problem, trainer), problem.training(spark));
      fit.awaitHolder(steps);
      assertEquals(1, steps.visits().stream().distinct().count());
      other.release();
      steps.release();
      List<Integer> bits = fit.outcome().bits();
      assertEquals(2, steps.visits().stream().map(Visit::pid).distinct().count());
      assertEquals(
          problem
              .undisturbed(same -> same.epochs(1000).stopWhen(step -> step.number() == fit.steps()))
              .bits(),
          bits);
    }
  }

  @ParameterizedTest
  @EnumSource
  @Tag("quick")
  void stoppingInAnyPhaseLeavesTheLastWholeStep(Stop stop) {
    for (Phase phase : Phase.values()) {
      Problem own = new Problem(folder.resolve("in-" + phase));
      BackgroundFit fit = BackgroundFit.heldIn(phase, spark, own);
      assertStops(stop, fit);
      long whole =
          switch (phase) {
            case LAYOUT -> 0;
            case STEP -> BackgroundFit.HELD_AFTER;
            case VALIDATION -> 2 * Problem.STEPS_PER_EPOCH;
          };
      assertEquals(own.bitsAfter(whole), Problem.bits(fit.network), phase.name());
      Leftovers.awaitNone(cluster);
      assertFalse(own.wire(phase).holderHasLeft(), "the held task is ended, not released");
    }
  }

  private static void assertStops(Stop stop, BackgroundFit fit) {
    stop.action.accept(fit);
    assertStopped(stop, fit);
  }

  private static void assertStopped(Stop stop, BackgroundFit fit) {
    Throwable failure = fit.failureWithin(PROMPTLY);
    assertInstanceOf(KindlingException.class, failure);
    assertTrue(failure.getMessage().contains(stop.word), failure.getMessage());
  }

  @ParameterizedTest
  @EnumSource
  void aFitThatWaitsForASlotStops(Stop stop) {
    try (Blocker ignored = new Blocker(cluster, 2, folder)) {
      BackgroundFit fit = BackgroundFit.start(spark, problem);
      fit.awaitJob();
      assertStops(stop, fit);
    }
  }

  @ParameterizedTest
  @EnumSource
  void aFitWhoseWorkersWaitForASlotStops(Stop stop) {
    spark.conf().set("spark.kindling.idleTimeout", "500ms");
    CompletableFuture<Blocker> other = new CompletableFuture<>();
    Trainer crowded =
        problem
            .trainer()
            .onStep(
                step -> {
                  if (step.number() == 3) {
                    other.complete(new Blocker(cluster, 2, folder));
                  }
                });
    BackgroundFit fit = BackgroundFit.start(spark, crowded, problem.training(spark));
    Waits.until("another job has the slots", other::isDone);
    try (Blocker ignored = other.join()) {
      Waits.until("the listener has returned", () -> fit.steps() == 3);
      assertStops(stop, fit);
    }
    assertEquals(problem.bitsAfter(3), Problem.bits(fit.network));
  }

  @ParameterizedTest
  @EnumSource
  void aFitThatWaitsForItsTurnStopsAndTheOtherGoesOn(Stop stop) {
    BackgroundFit first = BackgroundFit.heldIn(Phase.STEP, spark, problem);
    BackgroundFit second = BackgroundFit.start(spark, new Problem(folder.resolve("second")));
    second.awaitJob();
    assertStops(stop, second);
    problem.wire(Phase.STEP).release();
    assertEquals(problem.undisturbed(), first.outcome());
  }

  @ParameterizedTest
  @EnumSource
  void aFitStopsWhoseWorkersHaveLeftDuringAListener(Stop stop) {
    spark.conf().set("spark.kindling.idleTimeout", "500ms");
    AtomicBoolean stopped = new AtomicBoolean();
    Trainer busy =
        problem
            .trainer()
            .onStep(
                step -> {
                  while (step.number() == 3 && !stopped.get()) {
                    LockSupport.parkNanos(10_000_000);
                  }
                });
    BackgroundFit fit = BackgroundFit.start(spark, busy, problem.training(spark));
    Waits.until(
        "the workers have left",
        () -> problem.wire(Phase.STEP).visits().size() >= 3 * 4 && cluster.runningTasks() == 0);
    stop.action.accept(fit);
    stopped.set(true);
    assertStopped(stop, fit);
    assertEquals(problem.bitsAfter(3), Problem.bits(fit.network));
  }

  @Test
  @Tag("quick")
  void aListenerMayRunAJobThatNeedsTheWorkersSlots() {
    spark.conf().set("spark.kindling.idleTimeout", "500ms");
    List<Long> counts = new CopyOnWriteArrayList<>();
    Trainer counting =
        problem
            .trainer()
            .onStep(
                step -> {
                  if (step.number() % 8 == 0) {
                    counts.add(Problem.rows(spark, step.number()).count());
                  }
                });
    assertEquals(
        problem.undisturbed(),
        BackgroundFit.start(spark, counting, problem.training(spark)).outcome());
    assertEquals(List.of(8L, 16L), counts);
  }

  @Test
  @Tag("quick")
  void theWaitForASlotHasALimitAndAMessage() {
    spark.conf().set("spark.kindling.timeout", "1s");
    try (Blocker ignored = new Blocker(cluster, 2, folder)) {
      String message = BackgroundFit.start(spark, problem).failure().getMessage();
      assertTrue(
          message.endsWith(
              " has waited for a free task slot for 1.0 s; spark.kindling.timeout sets this limit"),
          message);
    }
  }

  /** Only the test's jar has this class, and Spark's own loader on an executor does not. */
  static final class BadLoss extends IllegalStateException {
    private static final long serialVersionUID = 1;

    BadLoss() {
      super("no loss today", new ArithmeticException("the reason"));
    }
  }

  private record FailingLoss() implements Loss {
    @Override
    public Tensor perExample(Tensor output, Tensor target) {
      throw new BadLoss();
    }
  }

  @Test
  @Tag("quick")
  void aUsersErrorReachesTheCallerOnceWithItsCause() {
    Throwable failure =
        BackgroundFit.start(spark, problem.trainer(new FailingLoss()), problem.training(spark))
            .failure();
    assertInstanceOf(BadLoss.class, failure);
    assertEquals("the reason", failure.getCause().getMessage());
    assertEquals(0, failure.getSuppressed().length);
    cluster.drain();
    assertTrue(cluster.started.stream().noneMatch(TaskInfo::failed), "Spark tried a task again");
  }

  @Test
  void inputThatChangesWhenComputedAgainFailsWithAdvice() {
    Tripwire wire = problem.wire(Phase.STEP);
    BackgroundFit fit =
        BackgroundFit.start(
            spark,
            BackgroundFit.arming(Phase.STEP, problem, problem.trainer()),
            Problem.frame(spark, Problem.rows(spark, 90).mapPartitions(new Fickle(wire))));
    fit.awaitHolder(wire);
    Jvms.kill(cluster.executors());
    Throwable failure = fit.failure();
    assertInstanceOf(DataException.class, failure);
    assertTrue(failure.getMessage().endsWith("sort the input by a unique key, or checkpoint it"));
    assertEquals(problem.bitsAfter(BackgroundFit.HELD_AFTER), Problem.bits(fit.network));
  }

  /** The same rows, in another order once the wire has held a task. */
  private record Fickle(Tripwire wire) implements FlatMapFunction<Iterator<Row>, Row> {
    @Override
    public Iterator<Row> call(Iterator<Row> rows) {
      List<Row> all = new ArrayList<>();
      rows.forEachRemaining(all::add);
      if (wire.holder().isPresent()) {
        Collections.reverse(all);
      }
      return all.iterator();
    }
  }
}
