package kindling.spark.ml;

import kindling.spark.ml.internal.TextParams;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;

/**
 * Where a stage runs its network, and what it does with input that it cannot read. Only Kindling's
 * stages implement it.
 */
public interface NetworkParams extends Params {
  default Param<String> device() {
    return TextParams.of(
        this, "device", "cpu, cuda or cuda:N; a GPU that Spark assigns to a task goes before N");
  }

  default String getDevice() {
    return getOrDefault(device());
  }

  default Param<String> handleInvalid() {
    return TextParams.of(
        this,
        "handleInvalid",
        "for a text or an image that cannot be read: error, or keep to give null",
        "error",
        "keep");
  }

  default String getHandleInvalid() {
    return getOrDefault(handleInvalid());
  }
}
