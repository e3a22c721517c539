package kindling.spark.internal.rows;

import java.io.Serializable;
import java.util.Arrays;

/**
 * The least and the greatest value of each of very many features. Like {@link Moments}, they do not
 * depend on the order of the rows, but they take only three numbers for each feature.
 */
public final class FeatureRanges implements Serializable {
  private static final long serialVersionUID = 1;

  private static final long LEADING_BIT = 1L << 52;

  private final double[] least;
  private final double[] greatest;

  /** The greatest power of two of which each of a feature's values is a whole multiple. */
  private final double[] step;

  public FeatureRanges(int features) {
    least = new double[features];
    greatest = new double[features];
    step = new double[features];
    Arrays.fill(least, Double.POSITIVE_INFINITY);
    Arrays.fill(greatest, Double.NEGATIVE_INFINITY);
    Arrays.fill(step, Double.MAX_VALUE);
  }

  public void add(int feature, double value) {
    least[feature] = Math.min(least[feature], value);
    greatest[feature] = Math.max(greatest[feature], value);
    if (value != 0) {
      int zeros = Long.numberOfTrailingZeros(Double.doubleToRawLongBits(value) | LEADING_BIT);
      step[feature] = Math.min(step[feature], Math.scalb(Math.ulp(value), zeros));
    }
  }

  public void add(FeatureRanges other) {
    Arrays.setAll(least, i -> Math.min(least[i], other.least[i]));
    Arrays.setAll(greatest, i -> Math.max(greatest[i], other.greatest[i]));
    Arrays.setAll(step, i -> Math.min(step[i], other.step[i]));
  }

  /** The point of a feature's range that is nearest to zero, so that a count's zeros stay zeros. */
  public double shift(int feature) {
    return Math.max(least[feature], Math.min(0, greatest[feature]));
  }

  /** Brings a shifted feature into -1 to 1. A constant goes by {@link Moments#featureScale}. */
  public double featureScale(int feature) {
    return isConstant(feature)
        ? Math.max(1, Math.max(-least[feature], greatest[feature]))
        : reach(feature);
  }

  /** The same for a label, whose constants go by {@link Moments#labelScale}. */
  public double labelScale(int feature) {
    return isConstant(feature)
        ? Math.max(1, 1000 * (greatest[feature] - least[feature]))
        : reach(feature);
  }

  private double reach(int feature) {
    return Math.max(greatest[feature] - shift(feature), shift(feature) - least[feature]);
  }

  private boolean isConstant(int feature) {
    return least[feature] >= greatest[feature]
        || RoundingNoise.explains(least[feature], greatest[feature], step[feature]);
  }
}
