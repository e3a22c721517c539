package kindling.train;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import kindling.KindlingException;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * A metric of classification, in which every position of a sequence counts with its row's weight.
 *
 * <p>Outputs {@code [..., classes]} with labels {@code [...]} predict the class with the first
 * highest output. Where there is a label for each output, each is 0 or 1, and an output above the
 * {@linkplain #threshold(double) threshold} predicts 1. NaN is never right.
 *
 * <p>In a fit, the options that are not set follow the loss.
 */
public final class ClassMetric implements Metric {
  private static final long serialVersionUID = 1;

  private final String name;
  private final ClassStatistic tally;
  private final @Nullable Double threshold;
  private final @Nullable Long ignored;
  private final boolean soft;

  private ClassMetric(
      String name,
      ClassStatistic tally,
      @Nullable Double threshold,
      @Nullable Long ignored,
      boolean soft) {
    this.name = MetricChecks.requireName(name);
    this.tally = tally;
    this.threshold = threshold;
    this.ignored = ignored;
    this.soft = soft;
  }

  static ClassMetric of(String name, ClassStatistic tally) {
    return new ClassMetric(name, tally, null, null, false);
  }

  /** The same under another name, so that a fit can have two of a kind. */
  @CheckReturnValue
  public ClassMetric named(String name) {
    return new ClassMetric(name, tally, threshold, ignored, soft);
  }

  /**
   * The value above which a single output predicts 1. Unless set it is 0, as suits a logit; a
   * probability needs 0.5. Top-k and the areas under curves make no such decision, and are the same
   * for any threshold.
   */
  @CheckReturnValue
  public ClassMetric threshold(double threshold) {
    if (!Double.isFinite(threshold)) {
      throw new KindlingException(name + ": the threshold must be finite, not " + threshold);
    }
    return new ClassMetric(name, tally, threshold, ignored, soft);
  }

  public OptionalDouble threshold() {
    return threshold == null ? OptionalDouble.empty() : OptionalDouble.of(threshold);
  }

  /** The label whose positions do not count, such as padding. */
  @CheckReturnValue
  public ClassMetric ignoreIndex(long label) {
    return new ClassMetric(name, tally, threshold, label, soft);
  }

  public OptionalLong ignoreIndex() {
    return ignored == null ? OptionalLong.empty() : OptionalLong.of(ignored);
  }

  /** Whether the target has the output's shape, and the label is its most probable class. */
  @CheckReturnValue
  public ClassMetric softLabels(boolean soft) {
    return new ClassMetric(name, tally, threshold, ignored, soft);
  }

  /** Whether it is accuracy or top-k, with no option that concerns classes. */
  boolean isPlainHitRate() {
    return tally instanceof HitRate && threshold == null && ignored == null && !soft;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public double[] measure(Tensor output, Tensor target, Tensor weights) {
    Tensor labels = soft ? Predictions.hardened(name, output, target) : target;
    OptionalDouble cut = tally.decides() ? threshold() : OptionalDouble.empty();
    return tally.measure(new Predictions(name, output, labels, weights, cut, ignoreIndex()));
  }

  @Override
  public double[] merge(double[] a, double[] b) {
    return tally instanceof AreaUnderCurve ? ScoreHistogram.merge(a, b) : Metric.super.merge(a, b);
  }

  @Override
  public double value(double[] state) {
    return tally.value(state);
  }

  @Override
  public boolean higherIsBetter() {
    return true;
  }

  @Override
  public String toString() {
    return "%s(name %s, threshold %s, ignore index %s, soft labels %s)"
        .formatted(
            tally,
            name,
            threshold == null ? "unset" : threshold,
            ignored == null ? "unset" : ignored,
            soft);
  }
}
