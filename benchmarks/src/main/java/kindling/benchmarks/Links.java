package kindling.benchmarks;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import kindling.KindlingException;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.spark.train.SparkTrainer;
import kindling.tensor.Tensor;
import kindling.train.Step;
import kindling.train.Timing;
import kindling.train.Trainer;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "links",
    description =
        "Trains the mlp with 16 rows for each executor, so that the network sets the pace. bin/links runs it on slow links.")
final class Links implements Runnable {
  private static final int ROWS = 16;
  private static final int BATCHES_BETWEEN_TESTS = 48;

  @Option(names = "--master", required = true, description = "Spark's master.")
  String master = "";

  @Option(names = "--executors", description = "Of one core each. Default: 8.")
  int executors = 8;

  @Option(names = "--local-steps", paramLabel = "N", description = "Default: 1, for plain steps.")
  int localSteps = 1;

  @Option(
      names = "--steps",
      description = "Or rounds. Those of the last two thirds are timed. Default: 300.")
  int steps = 300;

  @Option(
      names = "--until",
      paramLabel = "ACCURACY",
      description =
          "Score the test images every 48 batches, and stop at this accuracy, or after 20 epochs.")
  @Nullable Double until;

  private final List<Timing> timings = new ArrayList<>();

  @Override
  public void run() {
    if (executors < 1 || steps < 1) {
      throw new KindlingException("--executors and --steps must be at least 1");
    }
    FashionImages images = FashionImages.read(ImageTraining.INSTALLED, "train");
    // Laying all rows out would take longer than the timed steps.
    FashionImages used = until == null ? images.first(100L * ROWS * executors) : images;
    Result result = new Result("links").add("executors", executors).add("local_steps", localSteps);
    new BenchSession(master, Map.of("spark.cores.max", "" + executors, "spark.executor.cores", "1"))
        .run(result, spark -> train(spark, used, result));
    result.print();
  }

  private void train(SparkSession spark, FashionImages images, Result result) {
    awaitExecutors(spark);
    Network network = Mlp.network();
    Trainer trainer =
        Trainer.of(Loss.crossEntropy(), Optimizer.adam(1e-3))
            .batchSize((long) ROWS * executors)
            .shards(executors)
            .localSteps(localSteps)
            .onStep(step -> timings.add(step.timing()));
    trainer =
        until == null
            ? trainer.maxSteps(steps)
            : trainer.epochs(20).stopWhen(reaching(until, network, result));
    SparkTrainer.of(trainer).fit(network, BenchSession.frame(spark, images));

    Timing median = median(timings.size() / 3, timings.size());
    long weightBytes = network.parameters().values().stream().mapToLong(Tensor::nbytes).sum();
    result
        .add("steps", timings.size())
        .add("step_seconds", median.total().toNanos() / 1e9, 3)
        .add("early_step_seconds", median(0, timings.size() / 3 + 1).total().toNanos() / 1e9, 3)
        .add("driver_traffic_in_weights", (double) median.bytesSent() / weightBytes, 2);
  }

  private Timing median(int from, int to) {
    return timings.subList(from, to).stream()
        .sorted(Comparator.comparing(Timing::total))
        .toList()
        .get((to - from) / 2);
  }

  private void awaitExecutors(SparkSession spark) {
    long start = System.nanoTime();
    // The tracker lists the driver too.
    while (spark.sparkContext().statusTracker().getExecutorInfos().length <= executors) {
      if (System.nanoTime() - start > TimeUnit.MINUTES.toNanos(5)) {
        throw new KindlingException("not all of the " + executors + " executors have started");
      }
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(200));
    }
  }

  /** Notes the time of all steps so far. The layout of the rows and the scoring do not count. */
  private Predicate<Step> reaching(double accuracy, Network network, Result result) {
    FashionImages test = FashionImages.read(ImageTraining.INSTALLED, "t10k");
    return step -> {
      boolean reached =
          step.number() % Math.max(1, BATCHES_BETWEEN_TESTS / localSteps) == 0
              && test.accuracy(network) >= accuracy;
      if (reached) {
        long nanos = timings.stream().mapToLong(timing -> timing.total().toNanos()).sum();
        result.add("seconds_to_accuracy", nanos / 1e9, 1);
      }
      return reached;
    };
  }
}
