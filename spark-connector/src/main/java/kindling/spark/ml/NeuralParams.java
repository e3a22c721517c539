package kindling.spark.ml;

import java.util.Arrays;
import kindling.spark.ml.internal.TextParams;
import org.apache.spark.ml.param.BooleanParam;
import org.apache.spark.ml.param.DoubleParam;
import org.apache.spark.ml.param.IntArrayParam;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.LongParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.param.StringArrayParam;

/** The parameters of a fit, which its model keeps. Only Kindling's stages implement it. */
public interface NeuralParams extends ScoringParams {
  default Param<String> labelCol() {
    return TextParams.of(this, "labelCol", "the label");
  }

  default String getLabelCol() {
    return getOrDefault(labelCol());
  }

  default Param<String> predictionCol() {
    return TextParams.of(this, "predictionCol", "the prediction; empty to leave it out");
  }

  default String getPredictionCol() {
    return getOrDefault(predictionCol());
  }

  default Param<String> weightCol() {
    return TextParams.of(this, "weightCol", "how much each row counts; empty for one each");
  }

  default String getWeightCol() {
    return getOrDefault(weightCol());
  }

  default Param<String> validationIndicatorCol() {
    return TextParams.of(
        this,
        "validationIndicatorCol",
        "a boolean that marks the rows on which early stopping validates; empty for rows that the fit picks");
  }

  default String getValidationIndicatorCol() {
    return getOrDefault(validationIndicatorCol());
  }

  default IntParam patience() {
    return new IntParam(
        uid(),
        "patience",
        "how many validations without a better loss end the fit (>= 1)",
        ParamValidators.gtEq(1));
  }

  default int getPatience() {
    return (int) getOrDefault(patience());
  }

  default IntArrayParam hiddenLayers() {
    return new IntArrayParam(
        this,
        "hiddenLayers",
        "the widths (> 0) of at most 100 hidden layers, each followed by a ReLU; unset for the default ensemble",
        widths -> widths.length <= 100 && Arrays.stream(widths).allMatch(width -> width > 0));
  }

  default int[] getHiddenLayers() {
    return getOrDefault(hiddenLayers());
  }

  default Param<String> layers() {
    return TextParams.of(
        this,
        "layers",
        "a JSON description of any built-in network, in place of hiddenLayers; empty for none");
  }

  default String getLayers() {
    return getOrDefault(layers());
  }

  default BooleanParam standardization() {
    return new BooleanParam(
        uid(),
        "standardization",
        "whether inputs other than ids, and a regression's labels, are standardized; with an initial model, the default is whether it does");
  }

  default boolean getStandardization() {
    return (boolean) getOrDefault(standardization());
  }

  default Param<String> optimizer() {
    return StageTrainer.optimizerParam(this);
  }

  default String getOptimizer() {
    return getOrDefault(optimizer());
  }

  default DoubleParam learningRate() {
    return new DoubleParam(
        uid(), "learningRate", "the optimizer's step size (> 0)", ParamValidators.gt(0));
  }

  default double getLearningRate() {
    return (double) getOrDefault(learningRate());
  }

  default Param<String> schedule() {
    return TextParams.of(
        this,
        "schedule",
        "cosine, which lowers the learning rate to zero over the fit; linear, which does so after a warm-up; or constant",
        "cosine",
        "linear",
        "constant");
  }

  default String getSchedule() {
    return getOrDefault(schedule());
  }

  default DoubleParam weightDecay() {
    return new DoubleParam(
        uid(), "weightDecay", "the optimizer's weight decay (>= 0)", ParamValidators.gtEq(0));
  }

  default double getWeightDecay() {
    return (double) getOrDefault(weightDecay());
  }

  default DoubleParam clipNorm() {
    return new DoubleParam(
        uid(),
        "clipNorm",
        "the norm to which a step's larger gradients are scaled down; 0 for no limit",
        ParamValidators.gtEq(0));
  }

  default double getClipNorm() {
    return (double) getOrDefault(clipNorm());
  }

  default BooleanParam movingAverage() {
    return new BooleanParam(
        uid(), "movingAverage", "whether the model is a moving average of the steps' weights");
  }

  default boolean getMovingAverage() {
    return (boolean) getOrDefault(movingAverage());
  }

  default BooleanParam sparseTables() {
    return new BooleanParam(
        uid(),
        "sparseTables",
        "whether a default network has sparse tables for very many categories and for wide sparse vectors");
  }

  default boolean getSparseTables() {
    return (boolean) getOrDefault(sparseTables());
  }

  default StringArrayParam categoricalCols() {
    return new StringArrayParam(
        this, "categoricalCols", "raw inputCols to take as categories, whatever they hold");
  }

  default String[] getCategoricalCols() {
    return getOrDefault(categoricalCols());
  }

  default StringArrayParam numericCols() {
    return new StringArrayParam(
        this,
        "numericCols",
        "raw inputCols to take as amounts, even if they look like codes or count the rows");
  }

  default String[] getNumericCols() {
    return getOrDefault(numericCols());
  }

  default IntParam epochs() {
    return new IntParam(
        uid(),
        "epochs",
        "passes over all training rows; 0 to train until validation no longer improves",
        ParamValidators.gtEq(0));
  }

  default int getEpochs() {
    return (int) getOrDefault(epochs());
  }

  default IntParam batchSize() {
    return new IntParam(
        uid(),
        "batchSize",
        "rows to a step, over all shards; 0 to follow the number of rows",
        ParamValidators.gtEq(0));
  }

  default int getBatchSize() {
    return (int) getOrDefault(batchSize());
  }

  default IntParam shards() {
    return new IntParam(
        uid(),
        "shards",
        "parts of a batch that are computed side by side; 0 to follow the batch size",
        ParamValidators.gtEq(0));
  }

  default int getShards() {
    return (int) getOrDefault(shards());
  }

  default IntParam maxWorkers() {
    return new IntParam(
        uid(),
        "maxWorkers",
        "the most task slots that the fit holds; 0 for one to each shard",
        ParamValidators.gtEq(0));
  }

  default int getMaxWorkers() {
    return (int) getOrDefault(maxWorkers());
  }

  default StringArrayParam metrics() {
    return new StringArrayParam(
        this,
        "metrics",
        "what each validation measures besides the loss, such as accuracy, rocAuc or rmse");
  }

  default String[] getMetrics() {
    return getOrDefault(metrics());
  }

  default Param<String> checkpointDir() {
    return TextParams.of(
        this,
        "checkpointDir",
        "a folder for the fit's state, from which the same fit goes on; empty for none");
  }

  default String getCheckpointDir() {
    return getOrDefault(checkpointDir());
  }

  default IntParam checkpointInterval() {
    return new IntParam(
        uid(), "checkpointInterval", "steps between checkpoints (>= 1)", ParamValidators.gtEq(1));
  }

  default int getCheckpointInterval() {
    return (int) getOrDefault(checkpointInterval());
  }

  default Param<String> initialModelPath() {
    return TextParams.of(
        this,
        "initialModelPath",
        "a saved network or stage to go on from, in place of new layers; empty for none");
  }

  default String getInitialModelPath() {
    return getOrDefault(initialModelPath());
  }

  default Param<String> pretrained() {
    return TextParams.of(
        this,
        "pretrained",
        "a model from Hugging Face: a name on the hub, a folder or a URI; empty for none");
  }

  default String getPretrained() {
    return getOrDefault(pretrained());
  }

  default IntParam maxLength() {
    return new IntParam(
        uid(),
        "maxLength",
        "the tokens to which a pretrained model cuts a text; 0 for the model's own length",
        ParamValidators.gtEq(0));
  }

  default int getMaxLength() {
    return (int) getOrDefault(maxLength());
  }

  default IntParam loraRank() {
    return new IntParam(
        uid(),
        "loraRank",
        "the rank of adapters that are trained in place of a pretrained model's body; 0 for none",
        ParamValidators.gtEq(0));
  }

  default int getLoraRank() {
    return (int) getOrDefault(loraRank());
  }

  default BooleanParam augment() {
    return new BooleanParam(
        uid(),
        "augment",
        "whether a pretrained model's training images are cropped and flipped at random");
  }

  default boolean getAugment() {
    return (boolean) getOrDefault(augment());
  }

  default Param<String> precision() {
    return TextParams.of(
        this,
        "precision",
        "f32, or bf16 for mixed precision, in which a step's products round their factors",
        "f32",
        "bf16");
  }

  default String getPrecision() {
    return getOrDefault(precision());
  }

  default BooleanParam recomputeActivations() {
    return new BooleanParam(
        uid(),
        "recomputeActivations",
        "whether the backward pass computes activations again, which takes less memory and more time");
  }

  default boolean getRecomputeActivations() {
    return (boolean) getOrDefault(recomputeActivations());
  }

  @Override
  default Param<String> handleInvalid() {
    return TextParams.of(
        this,
        "handleInvalid",
        "for a text or an image that cannot be read: error, or skip or keep, which both leave it out of a fit and give null in scoring",
        "error",
        "skip",
        "keep");
  }

  default LongParam seed() {
    return new LongParam(uid(), "seed", "draws the first weights and the batches");
  }

  default long getSeed() {
    return (long) getOrDefault(seed());
  }
}
