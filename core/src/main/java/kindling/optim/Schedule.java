package kindling.optim;

import com.google.errorprone.annotations.CheckReturnValue;
import java.io.Serializable;
import java.util.List;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import kindling.KindlingException;

/**
 * How the learning rate changes over a fit. A schedule is a function of the {@link Position} alone,
 * so a resumed fit needs no state of it. It counts steps, unless it is {@link #inEpochs}. One that
 * has a length takes the fit's, unless given {@linkplain #over another}, and then stays at its last
 * value.
 */
@FunctionalInterface
public interface Schedule extends Serializable {
  /** What multiplies every group's learning rate. */
  double factor(Position at);

  /** What replaces the optimizer's momentum, or Adam's first beta: nothing, unless overridden. */
  default OptionalDouble momentum(Position at) {
    return OptionalDouble.empty();
  }

  /** This schedule with a length of its own. */
  @CheckReturnValue
  default Schedule over(long length) {
    return new WrappedSchedules.Over(this, length);
  }

  /** This schedule with all its counts, and its length, in epochs. */
  @CheckReturnValue
  default Schedule inEpochs() {
    return new WrappedSchedules.InEpochs(this);
  }

  /**
   * Rises in equal steps from just above zero to this schedule's first value, and then begins this
   * schedule, which has the rest of the fit.
   */
  @CheckReturnValue
  default Schedule warmUp(long length) {
    return new WrappedSchedules.WarmUp(this, length);
  }

  /** Leaves the rate as it is. */
  static Schedule constant() {
    return new FormulaSchedules.Constant();
  }

  /** Multiplies the rate by {@code gamma} after every {@code size} steps. */
  static Schedule step(long size, double gamma) {
    return new FormulaSchedules.Stairs(size, gamma);
  }

  /** Multiplies the rate by {@code gamma} after every step. */
  static Schedule exponential(double gamma) {
    return new FormulaSchedules.Exponential(gamma);
  }

  /** A straight line from one factor to another, which it reaches after its last step. */
  static Schedule linear(double from, double to) {
    return new FormulaSchedules.Linear(from, to);
  }

  /** Half a cosine from the optimizer's rate down to zero. */
  static Schedule cosine() {
    return cosine(0);
  }

  /** Half a cosine from the optimizer's rate down to a share of it. */
  static Schedule cosine(double floor) {
    return new FormulaSchedules.Cosine(floor);
  }

  /**
   * Rises to the optimizer's rate and then falls far below it, while the momentum moves the other
   * way: PyTorch's {@code OneCycleLR}, with its defaults.
   */
  static OneCycle oneCycle() {
    return new OneCycle(0.3, 25, 1e4, false, true, 0.85, 0.95);
  }

  /**
   * Lowers the rate when the {@linkplain Position#losses losses} stop falling: PyTorch's {@code
   * ReduceLROnPlateau}, with its defaults.
   */
  static ReduceOnPlateau reduceOnPlateau() {
    return new ReduceOnPlateau(0.1, 10, 1e-4, 0, 0);
  }

  /** Where a fit stands, before a step. */
  final class Position {
    private final long step;
    private final OptionalLong totalSteps;
    private final long stepsPerEpoch;
    private final List<Double> losses;

    private Position(long step, OptionalLong totalSteps, long stepsPerEpoch, List<Double> losses) {
      SettingChecks.atLeast(0, "a position's total of steps", totalSteps.orElse(0));
      this.step = SettingChecks.atLeast(0, "a position's step", step);
      this.totalSteps = totalSteps;
      this.stepsPerEpoch = SettingChecks.atLeast(1, "a position's steps per epoch", stepsPerEpoch);
      this.losses = List.copyOf(losses);
    }

    public static Position of(
        long step, OptionalLong totalSteps, long stepsPerEpoch, List<Double> losses) {
      return new Position(step, totalSteps, stepsPerEpoch, losses);
    }

    /** For a loop of one's own, with no losses, in which each step counts as an epoch. */
    public static Position of(long step, long totalSteps) {
      return of(step, OptionalLong.of(totalSteps), 1, List.of());
    }

    /** How many steps have been taken: zero before the first. */
    public long step() {
      return step;
    }

    /** The length of the fit, where it is known. */
    public OptionalLong totalSteps() {
      return totalSteps;
    }

    /** It is {@code Long.MAX_VALUE} in a fit that has no rows of its own, and so no epochs. */
    public long stepsPerEpoch() {
      return stepsPerEpoch;
    }

    void requireEpochs(String schedule) {
      if (stepsPerEpoch == Long.MAX_VALUE) {
        throw new KindlingException(
            schedule
                + " needs epochs, and this fit has none; give its rows to start, or count in steps");
      }
    }

    /** The validation losses so far or, without validation, the training loss of each epoch. */
    public List<Double> losses() {
      return losses;
    }

    @Override
    public String toString() {
      return "step " + step + (totalSteps.isPresent() ? " of " + totalSteps.getAsLong() : "");
    }
  }
}
