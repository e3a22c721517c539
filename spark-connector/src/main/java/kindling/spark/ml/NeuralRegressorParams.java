package kindling.spark.ml;

import kindling.spark.ml.internal.TextParams;
import org.apache.spark.ml.param.Param;

/**
 * What a regressor and its model have besides {@link NeuralParams}. Only Kindling's stages
 * implement it.
 */
public interface NeuralRegressorParams extends NeuralParams {
  default Param<String> loss() {
    return TextParams.of(
        this, "loss", "mse, l1 or huber, on the standardized labels", "mse", "l1", "huber");
  }

  default String getLoss() {
    return getOrDefault(loss());
  }
}
