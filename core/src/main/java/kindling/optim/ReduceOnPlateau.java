package kindling.optim;

import com.google.errorprone.annotations.CheckReturnValue;

/** Lowers the rate when the loss stops falling; see {@link Schedule#reduceOnPlateau}. */
public final class ReduceOnPlateau implements Schedule {
  private static final long serialVersionUID = 1;

  private final double by;
  private final long patience;
  private final double threshold;
  private final long cooldown;
  private final double floor;

  ReduceOnPlateau(double by, long patience, double threshold, long cooldown, double floor) {
    this.by = SettingChecks.belowOne("reduceOnPlateau: the factor", by);
    this.patience = SettingChecks.atLeast(0, "reduceOnPlateau: the patience", patience);
    this.threshold = SettingChecks.belowOne("reduceOnPlateau: the threshold", threshold);
    this.cooldown = SettingChecks.atLeast(0, "reduceOnPlateau: the cooldown", cooldown);
    this.floor = SettingChecks.share("reduceOnPlateau: the floor", floor);
  }

  /** What each reduction multiplies the rate by: PyTorch's {@code factor}, at first 0.1. */
  @CheckReturnValue
  public ReduceOnPlateau by(double by) {
    return new ReduceOnPlateau(by, patience, threshold, cooldown, floor);
  }

  /** How many losses in a row may fail to improve with no reduction; at first 10. */
  @CheckReturnValue
  public ReduceOnPlateau patience(long patience) {
    return new ReduceOnPlateau(by, patience, threshold, cooldown, floor);
  }

  /** By what share of the best loss a loss must beat it to count; at first 1e-4. */
  @CheckReturnValue
  public ReduceOnPlateau threshold(double threshold) {
    return new ReduceOnPlateau(by, patience, threshold, cooldown, floor);
  }

  /** How many losses after a reduction are not held against the patience; at first none. */
  @CheckReturnValue
  public ReduceOnPlateau cooldown(long cooldown) {
    return new ReduceOnPlateau(by, patience, threshold, cooldown, floor);
  }

  /** The lowest rate, as a share of the optimizer's; at first zero. */
  @CheckReturnValue
  public ReduceOnPlateau floor(double floor) {
    return new ReduceOnPlateau(by, patience, threshold, cooldown, floor);
  }

  @Override
  public double factor(Position at) {
    at.requireEpochs("reduceOnPlateau");
    double factor = 1;
    double best = Double.POSITIVE_INFINITY;
    long stale = 0;
    long cooling = 0;
    for (double loss : at.losses()) {
      if (loss < best * (best < 0 ? 1 + threshold : 1 - threshold)) {
        best = loss;
        stale = 0;
      } else {
        stale++;
      }
      if (cooling > 0) {
        cooling--;
        stale = 0;
      }
      if (stale > patience) {
        factor = Math.max(factor * by, floor);
        cooling = cooldown;
        stale = 0;
      }
    }
    return factor;
  }

  @Override
  public String toString() {
    return "reduceOnPlateau(by %s, patience %s, threshold %s, cooldown %s, floor %s)"
        .formatted(by, patience, threshold, cooldown, floor);
  }
}
