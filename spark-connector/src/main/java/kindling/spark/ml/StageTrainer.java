package kindling.spark.ml;

import java.util.Collection;
import java.util.Locale;
import kindling.DType;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.optim.Optimizer;
import kindling.optim.Schedule;
import kindling.spark.io.internal.SparkPath;
import kindling.spark.ml.internal.TextParams;
import kindling.spark.table.prepare.FineTuning;
import kindling.spark.table.prepare.Recipe;
import kindling.train.Trainer;
import kindling.train.internal.TrainerAccess;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import org.apache.spark.sql.SparkSession;

/** Turns a stage's params into a trainer. */
final class StageTrainer {
  private static final int SHARD_ROWS = 32;
  private static final double MOMENTUM = 0.9;

  private StageTrainer() {}

  static Trainer of(
      NeuralParams stage, Recipe recipe, Network network, Loss loss, SparkSession spark) {
    Optimizer optimizer =
        optimizer(stage.getOptimizer(), stage.getLearningRate(), stage.getWeightDecay());
    Trainer trainer = Trainer.of(loss, optimizer).device(StageColumns.device(stage));
    if (stage.getShards() > 0) {
      trainer = trainer.shards(stage.getShards());
    } else if (stage.getBatchSize() > 0 && !NetworkAccess.NETWORKS.plan(network).couplesRows()) {
      trainer = trainer.shards((stage.getBatchSize() - 1) / SHARD_ROWS + 1);
    }
    if (stage.getClipNorm() > 0) {
      trainer = trainer.clipNorm(stage.getClipNorm());
    }
    if (stage.getSchedule().equalsIgnoreCase("cosine")) {
      trainer = trainer.schedule(Schedule.cosine());
    }
    if (!stage.getCheckpointDir().isEmpty()) {
      SparkPath folder = SparkPath.of(stage.getCheckpointDir(), spark);
      trainer = trainer.checkpoints(folder.locationText(), stage.getCheckpointInterval());
    }
    trainer = trainer.precision(DType.valueOf(stage.getPrecision().toUpperCase(Locale.ROOT)));
    trainer = trainer.recomputeActivations(stage.getRecomputeActivations());
    trainer = recipe.apply(trainer, network, stage.getPatience(), stage.getMovingAverage());
    return stage.getSchedule().equalsIgnoreCase("linear")
        ? FineTuning.withLinearSchedule(trainer, recipe.rows() - recipe.stoppingRows().count())
        : trainer;
  }

  /** Whether the stage's checkpoint is of a network without sparse tables, which it must keep. */
  static boolean resumesDenseFit(NeuralParams stage, SparkSession spark) {
    if (stage.getCheckpointDir().isEmpty()) {
      return false;
    }
    Collection<String> settings =
        TrainerAccess.TRAINERS
            .checkpointSettings(SparkPath.of(stage.getCheckpointDir(), spark).locationText())
            .values();
    return !settings.isEmpty()
        && settings.stream()
            .noneMatch(
                each -> each.startsWith("sparseLinear ") || each.contains("\"sparse\":true"));
  }

  static Param<String> optimizerParam(Params stage) {
    return TextParams.of(
        stage,
        "optimizer",
        "adam, adamw, sgd (with momentum 0.9), rmsprop, adagrad or rowwise_adagrad",
        "adam",
        "adamw",
        "sgd",
        "rmsprop",
        "adagrad",
        "rowwise_adagrad");
  }

  static Optimizer optimizer(String name, double rate, double decay) {
    return switch (name.toLowerCase(Locale.ROOT)) {
      case "sgd" -> Optimizer.sgd(rate).momentum(MOMENTUM).weightDecay(decay);
      case "rmsprop" -> Optimizer.rmsProp(rate).weightDecay(decay);
      case "adagrad" -> Optimizer.adagrad(rate).weightDecay(decay);
      case "rowwise_adagrad" -> Optimizer.adagrad(rate).rowWise(true).weightDecay(decay);
      case "adamw" -> Optimizer.adamW(rate).weightDecay(decay);
      default -> Optimizer.adam(rate).weightDecay(decay);
    };
  }
}
