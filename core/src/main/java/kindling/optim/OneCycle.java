package kindling.optim;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.OptionalDouble;

/** The one-cycle policy (Smith and Topin, 2018); see {@link Schedule#oneCycle}. */
public final class OneCycle implements Schedule {
  private static final long serialVersionUID = 1;

  private final double rise;
  private final double initialDivisor;
  private final double finalDivisor;
  private final boolean linear;
  private final boolean cycleMomentum;
  private final double low;
  private final double high;

  OneCycle(
      double rise,
      double initialDivisor,
      double finalDivisor,
      boolean linear,
      boolean cycleMomentum,
      double low,
      double high) {
    this.rise = SettingChecks.share("oneCycle: the rise", rise);
    this.initialDivisor = SettingChecks.aboveZero("oneCycle: each divisor", initialDivisor);
    this.finalDivisor = SettingChecks.aboveZero("oneCycle: each divisor", finalDivisor);
    this.linear = linear;
    this.cycleMomentum = cycleMomentum;
    this.low = SettingChecks.belowOne("oneCycle: each momentum", low);
    this.high = SettingChecks.belowOne("oneCycle: each momentum", high);
  }

  /** The share of the steps in which the rate rises: PyTorch's {@code pct_start}, at first 0.3. */
  @CheckReturnValue
  public OneCycle rise(double rise) {
    return new OneCycle(rise, initialDivisor, finalDivisor, linear, cycleMomentum, low, high);
  }

  /**
   * The first rate is the peak over the one, at first 25. The last rate is the first over the
   * other, at first 10,000.
   */
  @CheckReturnValue
  public OneCycle divisors(double initialDivisor, double finalDivisor) {
    return new OneCycle(rise, initialDivisor, finalDivisor, linear, cycleMomentum, low, high);
  }

  /** Whether the rate moves along straight lines, not cosines. */
  @CheckReturnValue
  public OneCycle linear(boolean linear) {
    return new OneCycle(rise, initialDivisor, finalDivisor, linear, cycleMomentum, low, high);
  }

  /**
   * Whether the cycle replaces the optimizer's momentum, or Adam's first beta. At first it does.
   */
  @CheckReturnValue
  public OneCycle cycleMomentum(boolean cycleMomentum) {
    return new OneCycle(rise, initialDivisor, finalDivisor, linear, cycleMomentum, low, high);
  }

  /** The momentum at the peak, at first 0.85, and at both ends, at first 0.95. */
  @CheckReturnValue
  public OneCycle momentumRange(double low, double high) {
    return new OneCycle(rise, initialDivisor, finalDivisor, linear, cycleMomentum, low, high);
  }

  @Override
  public double factor(Position at) {
    return along(at, 1 / initialDivisor, 1, 1 / initialDivisor / finalDivisor);
  }

  @Override
  public OptionalDouble momentum(Position at) {
    return cycleMomentum ? OptionalDouble.of(along(at, high, low, high)) : OptionalDouble.empty();
  }

  private double along(Position at, double start, double peak, double end) {
    long length = FormulaSchedules.length("oneCycle", at);
    double top = rise * (double) length - 1;
    double step = (double) Math.min(at.step(), length - 1);
    if (step <= top) {
      return step == top ? peak : between(start, peak, step / top);
    }
    return between(peak, end, (step - top) / ((double) length - 1 - top));
  }

  private double between(double from, double to, double share) {
    return linear ? FormulaSchedules.line(from, to, share) : FormulaSchedules.wave(from, to, share);
  }

  @Override
  public String toString() {
    return "oneCycle(rise %s, divisors %s and %s, linear %s, momentum %s)"
        .formatted(
            rise,
            initialDivisor,
            finalDivisor,
            linear,
            cycleMomentum ? low + " to " + high : "unchanged");
  }
}
