package kindling.benchmarks;

import java.nio.file.Path;
import java.util.function.Predicate;
import kindling.KindlingException;
import kindling.nn.Network;
import kindling.train.Step;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options and the run of a workload that classifies images. */
final class ImageTraining {
  static final Path INSTALLED = Path.of("/usr/share/datasets/fashion-mnist");
  private static final int TRAINING_ROWS = 60_000;
  private static final int EPOCHS = 3;
  private static final int QUICK_BATCH = 4;
  private static final int STEPS_BETWEEN_TESTS = 100;

  @Option(
      names = "--data",
      paramLabel = "DIR",
      description =
          "The folder of Fashion-MNIST's gzipped IDX files. Default: Debian's on Spark, and random"
              + " rows of the same shape in a local run.")
  @Nullable Path data;

  @Option(
      names = "--until",
      paramLabel = "ACCURACY",
      description =
          "Score the test images every 100 steps, and stop at this accuracy, such as 0.85.")
  @Nullable Double until;

  @Mixin final Fitting fitting = new Fitting();

  /** Trains for three epochs, or as {@code onGpu} says in a local run on a GPU. */
  void run(String workload, Network network, TimedFit onGpu) {
    Target target = fitting.target;
    Result result = target.result(workload);
    Path folder = data == null && !fitting.isLocal() ? INSTALLED : data;
    result.add("data", folder == null ? "random" : "fashion-mnist");
    FashionImages all =
        folder == null ? FashionImages.random(TRAINING_ROWS) : FashionImages.read(folder, "train");
    FashionImages test = folder == null ? null : FashionImages.read(folder, "t10k");
    long epoch = (all.labels().size(0) + onGpu.batch() - 1) / onGpu.batch();
    if (target.quick) {
      fitting.run(network, all.first(3 * QUICK_BATCH), new TimedFit(3, QUICK_BATCH, 1), result);
    } else {
      TimedFit usual = new TimedFit(EPOCHS * epoch, onGpu.batch(), TimedFit.WARM_UP);
      TimedFit fit = fitting.needsLongWarmUp() ? onGpu : usual;
      fitting.run(
          network,
          all,
          until == null ? fit : fit.until(reaching(until, network, test, result)),
          result);
    }
    if (test != null) {
      result.add("test_accuracy", test.accuracy(network), 4);
    }
    Fitting.print(result);
  }

  /** Notes the time from the JVM's launch, when the accuracy is reached. */
  private static Predicate<Step> reaching(
      double accuracy, Network network, @Nullable FashionImages test, Result result) {
    if (!(accuracy > 0 && accuracy <= 1)) {
      throw new KindlingException("--until takes an accuracy above 0 and up to 1, not " + accuracy);
    }
    if (test == null) {
      throw new KindlingException("--until needs test images; give --data DIR");
    }
    return step -> {
      boolean reached =
          step.number() % STEPS_BETWEEN_TESTS == 0 && test.accuracy(network) >= accuracy;
      if (reached) {
        result.add("seconds_to_accuracy", Fitting.secondsSinceLaunch(), 1);
      }
      return reached;
    };
  }
}
