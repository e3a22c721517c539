package kindling.spark.ml;

import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.spark.table.prepare.FineTuning;
import kindling.spark.table.prepare.Recipe;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.util.Identifiable;
import org.jspecify.annotations.Nullable;

/** The defaults of the stages' params. A saved stage keeps the defaults that it was saved with. */
final class ParamDefaults {
  private ParamDefaults() {}

  static String uid(String prefix) {
    return Identifiable.randomUID(prefix);
  }

  static void network(NetworkParams stage) {
    stage.setDefault(stage.device(), "cpu");
    stage.setDefault(stage.handleInvalid(), "error");
  }

  static void scoring(ScoringParams stage) {
    network(stage);
    stage.setDefault(stage.featuresCol(), "features");
    stage.setDefault(stage.inputCols(), new String[0]);
  }

  private static void fitting(NeuralParams stage) {
    scoring(stage);
    stage.setDefault(stage.labelCol(), "label");
    stage.setDefault(stage.predictionCol(), "prediction");
    stage.setDefault(stage.weightCol(), "");
    stage.setDefault(stage.validationIndicatorCol(), "");
    stage.setDefault(stage.patience(), Recipe.PATIENCE);
    stage.setDefault(stage.hiddenLayers(), new int[0]);
    stage.setDefault(stage.layers(), "");
    stage.setDefault(stage.standardization(), true);
    stage.setDefault(stage.optimizer(), "adam");
    stage.setDefault(stage.learningRate(), Recipe.LEARNING_RATE);
    stage.setDefault(stage.schedule(), "constant");
    stage.setDefault(stage.weightDecay(), 0.0);
    stage.setDefault(stage.epochs(), 0);
    stage.setDefault(stage.batchSize(), 0);
    stage.setDefault(stage.clipNorm(), Recipe.CLIP_NORM);
    stage.setDefault(stage.movingAverage(), true);
    stage.setDefault(stage.sparseTables(), true);
    stage.setDefault(stage.categoricalCols(), new String[0]);
    stage.setDefault(stage.numericCols(), new String[0]);
    stage.setDefault(stage.shards(), 0);
    stage.setDefault(stage.maxWorkers(), 0);
    stage.setDefault(stage.metrics(), new String[0]);
    stage.setDefault(stage.checkpointDir(), "");
    stage.setDefault(stage.checkpointInterval(), 1000);
    stage.setDefault(stage.initialModelPath(), "");
    stage.setDefault(stage.pretrained(), "");
    stage.setDefault(stage.maxLength(), 0);
    stage.setDefault(stage.loraRank(), 0);
    stage.setDefault(stage.augment(), true);
    stage.setDefault(stage.precision(), "f32");
    stage.setDefault(stage.recomputeActivations(), false);
    stage.setDefault(stage.seed(), (long) Recipe.SEED);
  }

  static void classifying(NeuralClassifierParams stage) {
    fitting(stage);
    stage.setDefault(stage.rawPredictionCol(), "rawPrediction");
    stage.setDefault(stage.probabilityCol(), "probability");
    stage.setDefault(stage.predictedLabelCol(), "predictedLabel");
    stage.setDefault(stage.indexedLabelCol(), "indexedLabel");
    stage.setDefault(stage.threshold(), 0.5);
    stage.setDefault(stage.thresholds(), new double[0]);
  }

  static void regressing(NeuralRegressorParams stage) {
    fitting(stage);
    stage.setDefault(stage.loss(), "mse");
  }

  static void twoTowers(TwoTowerParams stage) {
    stage.setDefault(stage.userCols(), new String[0]);
    stage.setDefault(stage.itemCols(), new String[0]);
    stage.setDefault(stage.userLayers(), "");
    stage.setDefault(stage.itemLayers(), "");
    stage.setDefault(stage.temperature(), 1.0);
    stage.setDefault(stage.logQ(), true);
    stage.setDefault(stage.weightCol(), "");
    stage.setDefault(stage.optimizer(), "adam");
    stage.setDefault(stage.learningRate(), 0.004);
    stage.setDefault(stage.epochs(), 10);
    stage.setDefault(stage.batchSize(), 512);
    stage.setDefault(stage.shards(), 0);
    stage.setDefault(stage.checkpointDir(), "");
    stage.setDefault(stage.checkpointInterval(), 1000);
    stage.setDefault(stage.seed(), 0L);
    stage.setDefault(stage.device(), "cpu");
  }

  static void initialModel(NeuralParams stage, Network initial) {
    stage.setDefault(
        stage.standardization(), NetworkAccess.NETWORKS.preparation(initial).isPresent());
  }

  /** For one fit's own copy of an estimator. Its model then tells which values the fit used. */
  static void fineTuning(NeuralParams stage, Network network, long rows) {
    stage.setDefault(stage.optimizer(), "adamw");
    stage.setDefault(stage.learningRate(), FineTuning.learningRate(network));
    stage.setDefault(stage.weightDecay(), FineTuning.WEIGHT_DECAY);
    stage.setDefault(stage.schedule(), "linear");
    stage.setDefault(stage.movingAverage(), false);
    replaceZero(stage, stage.batchSize(), FineTuning.batchSize(rows, stage.getShards()));
    replaceZero(stage, stage.epochs(), FineTuning.epochs(rows, stage.getBatchSize()));
    replaceZero(stage, stage.shards(), FineTuning.shards(stage.getBatchSize()));
  }

  private static void replaceZero(NeuralParams stage, IntParam param, int value) {
    if ((int) stage.getOrDefault(param) == 0) {
      stage.clear(param);
      stage.setDefault(param, value);
    }
  }

  /**
   * What format 1 did, and had no parameter for. Its {@code layers} got their inputs unchanged
   * unless standardization was set.
   */
  static void ofFormatOne(NeuralParams stage, @Nullable Network network) {
    stage.setDefault(stage.clipNorm(), 0.0);
    stage.setDefault(stage.movingAverage(), false);
    if (stage instanceof NeuralClassifierParams classifier) {
      classifier.setDefault(classifier.predictedLabelCol(), "");
      classifier.setDefault(classifier.indexedLabelCol(), "");
    }
    if (!stage.getLayers().isEmpty()) {
      stage.setDefault(stage.standardization(), false);
    }
    if (network != null && stage instanceof NeuralEstimator) {
      initialModel(stage, network);
    }
  }
}
