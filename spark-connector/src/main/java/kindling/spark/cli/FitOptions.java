package kindling.spark.cli;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import kindling.Device;
import kindling.KindlingException;
import kindling.internal.Numbers;
import kindling.nn.Loss;
import kindling.optim.Optimizer;
import kindling.spark.io.internal.SparkPath;
import kindling.train.Metric;
import kindling.train.Trainer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that decide the network and how it is trained. */
final class FitOptions {
  private static final int MAX_HIDDEN_LAYERS = 100;
  private static final int MAX_BATCH_SIZE = 1 << 24;

  @Option(
      names = "--hidden",
      paramLabel = "WIDTH",
      split = ",",
      description = "The hidden layers, such as 128,64. Default: 256.")
  @Nullable List<Integer> hidden;

  @Option(
      names = "--network",
      paramLabel = "FILE",
      description = "A JSON description of the layers, in place of --hidden.")
  @Nullable String network;

  @Option(
      names = "--init",
      paramLabel = "DIR",
      description = "Go on from this model, with its columns, vocabulary, classes and scaling.")
  @Nullable String init;

  @Option(
      names = "--checkpoints",
      paramLabel = "DIR",
      description = "Save the fit's state in this folder, and resume from what is there.")
  @Nullable String checkpoints;

  @Option(
      names = "--checkpoint-every",
      paramLabel = "STEPS",
      description = "Steps between checkpoints. Default: ${DEFAULT-VALUE}.")
  int checkpointSteps = 1000;

  @Option(
      names = "--epochs",
      paramLabel = "N",
      description = "Passes over the training rows. Default: ${DEFAULT-VALUE}.")
  int epochs = 20;

  @Option(
      names = "--batch-size",
      paramLabel = "N",
      description = "Rows to a step. Default: ${DEFAULT-VALUE}.")
  int batchSize = 64;

  @Option(
      names = "--learning-rate",
      paramLabel = "RATE",
      description = "Adam's step size. Default: ${DEFAULT-VALUE}.")
  double learningRate = 0.003;

  @Option(
      names = "--label-smoothing",
      paramLabel = "SHARE",
      description = "The share of a label spread over all classes. Default: ${DEFAULT-VALUE}.")
  double labelSmoothing = 0.02;

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Draws the held-out rows, weights and batches. Default: ${DEFAULT-VALUE}.")
  long seed = 7;

  @Option(
      names = "--shards",
      paramLabel = "N",
      description = "Parts of a batch computed side by side. Default: the task slots.")
  @Nullable Integer shards;

  @Option(
      names = "--device",
      paramLabel = "DEVICE",
      converter = DeviceConverter.class,
      description = "Where tasks compute: cpu, cuda or cuda:N. Default: ${DEFAULT-VALUE}.")
  Device device = Device.CPU;

  /** Checks every option, so that a bad one is refused before Spark starts. */
  void check() {
    if (Stream.of(hidden, network, init).filter(Objects::nonNull).count() > 1) {
      throw new KindlingException(
          "--hidden, --network and --init each decide the network; give one of them");
    }
    require("--checkpoint-every", checkpointSteps, Integer.MAX_VALUE);
    require("the number of --hidden layers", hidden().size(), MAX_HIDDEN_LAYERS);
    hidden().forEach(width -> require("a --hidden width", width, Integer.MAX_VALUE));
    require("--epochs", epochs, Integer.MAX_VALUE);
    require("--batch-size", batchSize, MAX_BATCH_SIZE);
    if (!(learningRate > 0 && Double.isFinite(learningRate))) {
      throw new KindlingException(
          "--learning-rate must be finite and above 0, not " + Numbers.text(learningRate));
    }
    if (!(labelSmoothing >= 0 && labelSmoothing < 1)) {
      throw new KindlingException(
          "--label-smoothing must be at least 0 and below 1, not " + Numbers.text(labelSmoothing));
    }
    if (shards != null) {
      require("--shards, which divide a batch,", shards, batchSize);
    }
  }

  List<Integer> hidden() {
    return hidden == null ? List.of(256) : hidden;
  }

  Trainer trainer(boolean regression, @Nullable SparkPath checkpointFolder) {
    Optimizer adam = Optimizer.adam(learningRate);
    Trainer trainer =
        regression
            ? Trainer.of(Loss.mse(), adam)
            : Trainer.of(Loss.crossEntropy().labelSmoothing(labelSmoothing), adam)
                .metrics(Metric.accuracy());
    trainer = trainer.epochs(epochs).batchSize(batchSize).seed(seed).device(device);
    if (checkpointFolder != null) {
      trainer = trainer.checkpoints(checkpointFolder.locationText(), checkpointSteps);
    }
    return shards == null ? trainer : trainer.shards(shards);
  }

  private static void require(String what, int value, int limit) {
    if (value < 1 || value > limit) {
      throw new KindlingException(
          what
              + (limit == Integer.MAX_VALUE ? " must be at least 1" : " must be from 1 to " + limit)
              + ", not "
              + value);
    }
  }
}
