package kindling.tensor;

import kindling.tensor.internal.EqualBins;
import kindling.tensor.internal.QuantileRanks;

/**
 * Quantiles and histograms. A quantile needs F32 or F64. It is interpolated linearly between the
 * two nearest values, which share its gradient, and it is NaN if any of the values is.
 */
public sealed interface StatisticsOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  /** Of all elements. {@code q} is from 0 to 1, and 0.5 gives the median. */
  default Tensor quantile(double q) {
    return quantile(new double[] {q}).select(0, 0);
  }

  /** Of all elements, with a result for each {@code q}. */
  default Tensor quantile(double[] q) {
    Tensor x = self();
    return ofSorted(QuantileRanks.of(x.dtype(), x.shape(), q, x.numel()), x.flatten());
  }

  default Tensor quantile(double q, int dim) {
    return quantile(q, dim, false);
  }

  default Tensor quantile(double q, int dim, boolean keepDim) {
    return quantile(new double[] {q}, dim, keepDim).select(0, 0);
  }

  default Tensor quantile(double[] q, int dim) {
    return quantile(q, dim, false);
  }

  /** Along a dimension. The result has a new first dimension, with an entry for each {@code q}. */
  default Tensor quantile(double[] q, int dim, boolean keepDim) {
    Tensor x = self();
    int axis = Shapes.axisOrScalar("quantile", x, dim);
    if (x.dim() == 0) {
      return quantile(q);
    }
    QuantileRanks ranks = QuantileRanks.of(x.dtype(), x.shape(), q, x.size(axis));
    Tensor found = ofSorted(ranks, x.unsqueeze(0).transpose(0, axis + 1));
    return keepDim ? found : found.squeeze(axis + 1);
  }

  /** Sorts along the first dimension, and puts the quantiles in its place. */
  private static Tensor ofSorted(QuantileRanks ranks, Tensor x) {
    Tensor sorted = x.sort(0).values();
    Tensor last = sorted.narrow(0, x.size(0) - 1, 1);
    Tensor neighbors = sorted.indexSelect(0, Tensor.of(ranks.neighbors()).to(x.device()));
    return last.where(last.isNan(), ranks.interpolate(neighbors));
  }

  /**
   * Counts all elements in bins of equal width, from the least value to the greatest.
   *
   * @throws kindling.KindlingException if a value is not finite
   */
  default Histogram histogram(int bins) {
    Tensor x = self().detach();
    double[] range = EqualBins.range(x);
    return histogram(bins, range[0], range[1]);
  }

  /**
   * The same from {@code min} to {@code max}, which are moved apart by 0.5 each if they are equal.
   * Other values and NaN are not counted. The edges are F64 for integers, and otherwise at least
   * F32. Nothing here has a gradient.
   */
  default Histogram histogram(int bins, double min, double max) {
    Tensor x = self().detach();
    EqualBins equal = EqualBins.of(x.dtype(), x.shape(), bins, min, max);
    return new Histogram(equal.count(x).to(x.device()), equal.edges().to(x.device()));
  }
}
