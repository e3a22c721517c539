package kindling.spark.ml;

import kindling.spark.ml.internal.TextParams;
import org.apache.spark.ml.param.BooleanParam;
import org.apache.spark.ml.param.DoubleParam;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.LongParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.param.StringArrayParam;

/**
 * The parameters of a {@link TwoTowerRecommender}, which its model keeps. Only those two implement
 * it.
 */
public interface TwoTowerParams extends Params {
  default StringArrayParam userCols() {
    return new StringArrayParam(
        this,
        "userCols",
        "the columns that the user's tower reads; its first layer gets the first");
  }

  default String[] getUserCols() {
    return getOrDefault(userCols());
  }

  default StringArrayParam itemCols() {
    return new StringArrayParam(
        this,
        "itemCols",
        "the columns that the item's tower reads; the first is the item's id, which its first layer gets");
  }

  default String[] getItemCols() {
    return getOrDefault(itemCols());
  }

  default Param<String> userLayers() {
    return TextParams.of(this, "userLayers", "a JSON description of the user's tower");
  }

  default String getUserLayers() {
    return getOrDefault(userLayers());
  }

  default Param<String> itemLayers() {
    return TextParams.of(this, "itemLayers", "a JSON description of the item's tower");
  }

  default String getItemLayers() {
    return getOrDefault(itemLayers());
  }

  default DoubleParam temperature() {
    return new DoubleParam(
        uid(), "temperature", "what the loss divides the scores by (> 0)", ParamValidators.gt(0));
  }

  default double getTemperature() {
    return (double) getOrDefault(temperature());
  }

  default BooleanParam logQ() {
    return new BooleanParam(uid(), "logQ", "whether the loss corrects for popular items");
  }

  default boolean getLogQ() {
    return (boolean) getOrDefault(logQ());
  }

  default Param<String> weightCol() {
    return TextParams.of(this, "weightCol", "how much each row counts; empty for one each");
  }

  default String getWeightCol() {
    return getOrDefault(weightCol());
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

  default IntParam epochs() {
    return new IntParam(uid(), "epochs", "passes over all rows (>= 1)", ParamValidators.gtEq(1));
  }

  default int getEpochs() {
    return (int) getOrDefault(epochs());
  }

  default IntParam batchSize() {
    return new IntParam(
        uid(),
        "batchSize",
        "rows to a step, whose items are each other's negatives (>= 2)",
        ParamValidators.gtEq(2));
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

  default LongParam seed() {
    return new LongParam(uid(), "seed", "draws the first weights and the batches");
  }

  default long getSeed() {
    return (long) getOrDefault(seed());
  }

  default Param<String> device() {
    return TextParams.of(
        this, "device", "cpu, cuda or cuda:N; a GPU that Spark assigns to a task goes before N");
  }

  default String getDevice() {
    return getOrDefault(device());
  }
}
