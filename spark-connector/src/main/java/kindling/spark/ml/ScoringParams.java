package kindling.spark.ml;

import kindling.spark.ml.internal.TextParams;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.StringArrayParam;

/**
 * The parameters of a stage that runs a network on its features. Only Kindling's stages implement
 * it.
 */
public interface ScoringParams extends NetworkParams {
  default Param<String> featuresCol() {
    return TextParams.of(
        this, "featuresCol", "the input: a number, a vector or a (nested) array of numbers");
  }

  default String getFeaturesCol() {
    return getOrDefault(featuresCol());
  }

  default StringArrayParam inputCols() {
    return new StringArrayParam(
        this,
        "inputCols",
        "in place of featuresCol: raw columns of any type, or the inputs that layers ask for by name");
  }

  default String[] getInputCols() {
    return getOrDefault(inputCols());
  }
}
