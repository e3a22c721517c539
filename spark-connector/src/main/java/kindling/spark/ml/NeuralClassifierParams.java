package kindling.spark.ml;

import java.util.Arrays;
import kindling.spark.ml.internal.TextParams;
import org.apache.spark.ml.param.DoubleArrayParam;
import org.apache.spark.ml.param.DoubleParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamValidators;

/**
 * What a classifier and its model have besides {@link NeuralParams}. Only Kindling's stages
 * implement it.
 */
public interface NeuralClassifierParams extends NeuralParams {
  default Param<String> rawPredictionCol() {
    return TextParams.of(this, "rawPredictionCol", "the logits; empty to leave them out");
  }

  default String getRawPredictionCol() {
    return getOrDefault(rawPredictionCol());
  }

  default Param<String> probabilityCol() {
    return TextParams.of(
        this, "probabilityCol", "each class's probability; empty to leave them out");
  }

  default String getProbabilityCol() {
    return getOrDefault(probabilityCol());
  }

  default Param<String> predictedLabelCol() {
    return TextParams.of(
        this,
        "predictedLabelCol",
        "the predicted value of a text or boolean label; empty to leave it out");
  }

  default String getPredictedLabelCol() {
    return getOrDefault(predictedLabelCol());
  }

  default Param<String> indexedLabelCol() {
    return TextParams.of(
        this,
        "indexedLabelCol",
        "the class number of a text or boolean label, for evaluators; empty to leave it out");
  }

  default String getIndexedLabelCol() {
    return getOrDefault(indexedLabelCol());
  }

  default DoubleParam threshold() {
    return new DoubleParam(
        uid(),
        "threshold",
        "of two classes, 1 is predicted where its probability is above this (0 to 1)",
        ParamValidators.inRange(0, 1));
  }

  default double getThreshold() {
    return (double) getOrDefault(threshold());
  }

  default DoubleArrayParam thresholds() {
    return new DoubleArrayParam(
        this,
        "thresholds",
        "one (> 0) for each class, which is predicted where probability over threshold is greatest; empty for none",
        each -> Arrays.stream(each).allMatch(value -> value > 0));
  }

  default double[] getThresholds() {
    return getOrDefault(thresholds());
  }
}
