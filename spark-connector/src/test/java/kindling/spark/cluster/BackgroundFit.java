package kindling.spark.cluster;

import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicLong;
import kindling.nn.Network;
import kindling.spark.cluster.Problem.Outcome;
import kindling.spark.train.SparkTrainer;
import kindling.train.Trainer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A {@link Problem}'s fit on a thread and in a job group of its own, as in a notebook. */
final class BackgroundFit {
  /** The step after which {@link #heldIn} holds a task: the second epoch is under way. */
  static final int HELD_AFTER = Problem.STEPS_PER_EPOCH + 2;

  final Network network = Problem.network();
  private final SparkSession spark;
  private final String group = UUID.randomUUID().toString();
  private final AtomicLong steps = new AtomicLong();
  private final CompletableFuture<Outcome> end = new CompletableFuture<>();
  private final Thread thread;

  private BackgroundFit(SparkSession spark, Trainer trainer, Dataset<Row> rows) {
    this.spark = spark;
    Trainer counting = trainer.onStep(step -> steps.set(step.number()));
    thread = new Thread(() -> run(counting, rows), "fit");
    thread.setDaemon(true);
  }

  static BackgroundFit start(SparkSession spark, Trainer trainer, Dataset<Row> rows) {
    BackgroundFit fit = new BackgroundFit(spark, trainer, rows);
    fit.thread.start();
    return fit;
  }

  static BackgroundFit start(SparkSession spark, Problem problem) {
    return start(spark, problem.trainer(), problem.training(spark));
  }

  /** Returns once a task is held in that phase. */
  static BackgroundFit heldIn(Phase phase, SparkSession spark, Problem problem) {
    BackgroundFit fit =
        start(spark, arming(phase, problem, problem.trainer()), problem.training(spark));
    fit.awaitHolder(problem.wire(phase));
    return fit;
  }

  /** Has a task held in the layout, or in the first step or validation after the same step. */
  static Trainer arming(Phase phase, Problem problem, Trainer trainer) {
    Tripwire wire = problem.wire(phase);
    if (phase == Phase.LAYOUT) {
      wire.arm();
      return trainer;
    }
    return trainer.onStep(
        step -> {
          if (step.number() == HELD_AFTER) {
            wire.arm();
          }
        });
  }

  private void run(Trainer trainer, Dataset<Row> rows) {
    try {
      spark.sparkContext().setJobGroup(group, "a fit", false);
      end.complete(
          Outcome.of(
              network, SparkTrainer.of(trainer).fit(network, rows, Problem.validation(spark))));
    } catch (Throwable e) {
      end.completeExceptionally(e);
    }
  }

  void awaitHolder(Tripwire wire) {
    Waits.until("a task is held", () -> wire.holder().isPresent() || end.isDone());
    if (wire.holder().isEmpty()) {
      throw new AssertionError("no task was held, and the fit ended in " + outcome());
    }
  }

  /** Returns once this fit has a job that Spark's status tracker lists as running. */
  void awaitJob() {
    Waits.until(
        "the fit has a job",
        () -> {
          for (int job : spark.sparkContext().statusTracker().getJobIdsForGroup(group)) {
            for (int active : spark.sparkContext().statusTracker().getActiveJobIds()) {
              if (job == active) {
                return true;
              }
            }
          }
          return false;
        });
  }

  long steps() {
    return steps.get();
  }

  boolean hasEnded() {
    return end.isDone();
  }

  void cancel() {
    spark.sparkContext().cancelJobGroup(group);
  }

  void interrupt() {
    thread.interrupt();
  }

  Outcome outcome() {
    Waits.until("the fit ends", end::isDone);
    return end.join();
  }

  Throwable failure() {
    return failureWithin(Waits.LIMIT);
  }

  Throwable failureWithin(Duration limit) {
    long start = System.nanoTime();
    Waits.until("the fit ends", () -> end.isDone() || System.nanoTime() - start > limit.toNanos());
    try {
      throw new AssertionError(
          end.getNow(null) == null ? "the fit went on for " + limit : "the fit succeeded");
    } catch (CompletionException e) {
      return e.getCause();
    }
  }
}
