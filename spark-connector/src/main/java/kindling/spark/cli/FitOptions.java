package kindling.spark.cli;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.KindlingException;
import kindling.internal.Numbers;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.spark.io.internal.SparkPath;
import kindling.spark.table.prepare.FineTuning;
import kindling.spark.table.prepare.Recipe;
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
      description = "A perceptron with these hidden layers, such as 128,64. Default: an ensemble.")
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
      description = "Passes over all training rows. Default: until some of them say to stop.")
  @Nullable Integer epochs;

  @Option(
      names = "--batch-size",
      paramLabel = "N",
      description = "Rows to a step. Default: by the number of rows.")
  @Nullable Integer batchSize;

  @Option(
      names = "--learning-rate",
      paramLabel = "RATE",
      description = "Adam's step size. Default: " + Recipe.LEARNING_RATE + ".")
  @Nullable Double learningRate;

  @Option(
      names = "--label-smoothing",
      paramLabel = "SHARE",
      description = "The share of a label spread over all classes. Default: by the number of rows.")
  @Nullable Double labelSmoothing;

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Draws the held-out rows, weights and batches. Default: ${DEFAULT-VALUE}.")
  long seed = Recipe.SEED;

  @Option(
      names = "--shards",
      paramLabel = "N",
      description = "Parts of a batch computed side by side. Default: by the batch size.")
  @Nullable Integer shards;

  @Option(
      names = "--device",
      paramLabel = "DEVICE",
      converter = DeviceConverter.class,
      description = "Where tasks compute: cpu, cuda or cuda:N. Default: ${DEFAULT-VALUE}.")
  Device device = Device.CPU;

  @Option(
      names = "--precision",
      paramLabel = "f32|bf16",
      converter = PrecisionConverter.class,
      description = "With bf16, training steps use a GPU's tensor cores. Default: f32.")
  DType precision = DType.F32;

  /** Whether the fit clips its gradients and averages its weights. */
  private boolean steadied = true;

  /** Checks every option, so that a bad one is refused before Spark starts. */
  void check() {
    if (Stream.of(hidden, network, init).filter(Objects::nonNull).count() > 1) {
      throw new KindlingException(
          "--hidden, --network and --init each decide the network; give one of them");
    }
    require("--checkpoint-every", checkpointSteps, Integer.MAX_VALUE);
    if (hidden != null) {
      require("the number of --hidden layers", hidden.size(), MAX_HIDDEN_LAYERS);
      hidden.forEach(width -> require("a --hidden width", width, Integer.MAX_VALUE));
    }
    require("--epochs", epochs, Integer.MAX_VALUE);
    require("--batch-size", batchSize, MAX_BATCH_SIZE);
    if (learningRate != null && !(learningRate > 0 && Double.isFinite(learningRate))) {
      throw new KindlingException(
          "--learning-rate must be finite and above 0, not " + Numbers.text(learningRate));
    }
    if (labelSmoothing != null && !(labelSmoothing >= 0 && labelSmoothing < 1)) {
      throw new KindlingException(
          "--label-smoothing must be at least 0 and below 1, not " + Numbers.text(labelSmoothing));
    }
    require(
        "--shards, which divide a batch,", shards, requireNonNullElse(batchSize, MAX_BATCH_SIZE));
  }

  /** Gives the options that are left out the defaults of Kindling 0.1.0, for its checkpoints. */
  void useFirstRecipe() {
    if (hidden == null && network == null && init == null) {
      hidden = List.of(256);
    }
    epochs = requireNonNullElse(epochs, 20);
    batchSize = requireNonNullElse(batchSize, 64);
    learningRate = requireNonNullElse(learningRate, 0.003);
    labelSmoothing = requireNonNullElse(labelSmoothing, 0.02);
    steadied = false;
  }

  Recipe recipe(long rows) {
    return new Recipe(
        rows, requireNonNullElse(epochs, 0), requireNonNullElse(batchSize, 0), seed, false);
  }

  Trainer trainer(
      Recipe recipe, Network trained, boolean regression, @Nullable SparkPath checkpointFolder) {
    Optimizer adam = Optimizer.adam(requireNonNullElse(learningRate, Recipe.LEARNING_RATE));
    Loss entropy =
        Loss.crossEntropy()
            .labelSmoothing(requireNonNullElse(labelSmoothing, recipe.labelSmoothing()));
    Trainer trainer =
        regression
            ? Trainer.of(Loss.mse(), adam)
            : Trainer.of(entropy, adam).metrics(Metric.accuracy());
    trainer = steadied ? trainer.clipNorm(Recipe.CLIP_NORM) : trainer;
    if (checkpointFolder != null) {
      trainer = trainer.checkpoints(checkpointFolder.locationText(), checkpointSteps);
    }
    trainer = shards == null ? trainer : trainer.shards(shards);
    return recipe.apply(
        trainer.device(device).precision(precision), trained, Recipe.PATIENCE, steadied);
  }

  /** For a pretrained model, with the defaults of {@link FineTuning}. */
  Trainer fineTuner(
      long rows, Network trained, boolean regression, @Nullable SparkPath checkpointFolder) {
    Optimizer adamW =
        Optimizer.adamW(learningRate != null ? learningRate : FineTuning.learningRate(trained))
            .weightDecay(FineTuning.WEIGHT_DECAY);
    Loss entropy = Loss.crossEntropy().labelSmoothing(requireNonNullElse(labelSmoothing, 0.0));
    int batch =
        requireNonNullElse(batchSize, FineTuning.batchSize(rows, requireNonNullElse(shards, 0)));
    Trainer trainer =
        (regression
                ? Trainer.of(Loss.mse(), adamW)
                : Trainer.of(entropy, adamW).metrics(Metric.accuracy()))
            .clipNorm(Recipe.CLIP_NORM)
            .device(device)
            .precision(precision)
            .seed(seed)
            .batchSize(batch)
            .epochs(requireNonNullElse(epochs, FineTuning.epochs(rows, batch)))
            .shards(requireNonNullElse(shards, FineTuning.shards(batch)));
    if (checkpointFolder != null) {
      trainer = trainer.checkpoints(checkpointFolder.locationText(), checkpointSteps);
    }
    return FineTuning.withLinearSchedule(trainer, rows);
  }

  static void require(String what, @Nullable Integer value, int limit) {
    if (value != null && (value < 1 || value > limit)) {
      throw new KindlingException(
          what
              + (limit == Integer.MAX_VALUE ? " must be at least 1" : " must be from 1 to " + limit)
              + ", not "
              + value);
    }
  }
}
