package kindling.spark.tensor;

import java.util.List;
import kindling.spark.tensor.internal.operations.GradientTape;
import kindling.spark.tensor.internal.operations.Histograms;
import kindling.spark.tensor.internal.operations.Quantiles;
import kindling.tensor.Histogram;
import kindling.tensor.Tensor;

/**
 * Quantiles and histograms, with {@link Tensor}'s answers whatever the blocks. A distributed
 * quantile has no gradient. It is exact, and may compute this tensor several times: cache it.
 */
public sealed interface DistributedStatisticsOps permits DistributedTensor {
  private DistributedTensor self() {
    return (DistributedTensor) this;
  }

  default DistributedTensor quantile(double q) {
    return quantile(new double[] {q}).squeeze(0);
  }

  default DistributedTensor quantile(double[] q) {
    return GradientTape.withoutGradient(
        "quantile", Quantiles.ofAll(self().detach(), q.clone()), List.of(self()));
  }

  default DistributedTensor quantile(double q, int dim) {
    return quantile(q, dim, false);
  }

  default DistributedTensor quantile(double q, int dim, boolean keepDim) {
    return quantile(new double[] {q}, dim, keepDim).squeeze(0);
  }

  default DistributedTensor quantile(double[] q, int dim) {
    return quantile(q, dim, false);
  }

  default DistributedTensor quantile(double[] q, int dim, boolean keepDim) {
    return GradientTape.withoutGradient(
        "quantile", Quantiles.along(self().detach(), q.clone(), dim, keepDim), List.of(self()));
  }

  /** Runs a job to find the range, and one to count. The result is on the driver's CPU. */
  default Histogram histogram(int bins) {
    double[] range = Histograms.range(self());
    return histogram(bins, range[0], range[1]);
  }

  /** Runs a job. The result is on the driver's CPU. */
  default Histogram histogram(int bins, double min, double max) {
    return Histograms.count(self(), bins, min, max);
  }
}
