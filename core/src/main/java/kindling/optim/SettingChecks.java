package kindling.optim;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import kindling.KindlingException;

/** The ranges of settings. Each check returns its value, and refuses NaN. */
final class SettingChecks {
  private SettingChecks() {}

  @CanIgnoreReturnValue
  static double atLeastZero(String what, double value) {
    require(value >= 0 && Double.isFinite(value), what, "finite and at least zero", value);
    return value;
  }

  @CanIgnoreReturnValue
  static double aboveZero(String what, double value) {
    require(value > 0 && Double.isFinite(value), what, "finite and above zero", value);
    return value;
  }

  @CanIgnoreReturnValue
  static double share(String what, double value) {
    require(value >= 0 && value <= 1, what, "from 0 to 1", value);
    return value;
  }

  @CanIgnoreReturnValue
  static double belowOne(String what, double value) {
    require(value >= 0 && value < 1, what, "at least 0 and below 1", value);
    return value;
  }

  static double epsilon(String rule, double value) {
    boolean holds = value >= Float.MIN_NORMAL && value <= Float.MAX_VALUE;
    require(holds, rule + ": epsilon", "finite and above zero even in F32", value);
    return value;
  }

  @CanIgnoreReturnValue
  static long atLeast(long least, String what, long value) {
    require(value >= least, what, "at least " + least, value);
    return value;
  }

  private static void require(boolean holds, String what, String range, Number value) {
    if (!holds) {
      throw new KindlingException(what + " must be " + range + ", not " + value);
    }
  }
}
