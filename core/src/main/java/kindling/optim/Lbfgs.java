package kindling.optim;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.errorprone.annotations.CheckReturnValue;
import java.util.List;
import java.util.function.Supplier;
import kindling.KindlingException;
import kindling.optim.internal.LbfgsSearch;
import kindling.optim.internal.LocalSearchSpace;
import kindling.tensor.Tensor;

/**
 * Limited-memory BFGS (Nocedal, 1980) with a line search for the strong Wolfe conditions. It suits
 * a smooth loss over all the data, which it evaluates several times a step, so it is no {@link
 * Optimizer}. Each setter returns a copy.
 */
public final class Lbfgs {
  private static final Lbfgs DEFAULTS = new Lbfgs(100, 10, 1e-9);

  private final int maxIterations;
  private final int history;
  private final double tolerance;

  /** Why a search ended. */
  public enum Stop {
    /** The loss or the gradient met the tolerance. */
    CONVERGED,

    /** No step lowered the loss: it is as low as its precision allows, or it is not smooth. */
    NO_PROGRESS,

    MAX_ITERATIONS
  }

  /**
   * How a search went.
   *
   * @param loss at the point where the parameters are left
   * @param evaluations of the loss and its gradient
   */
  public record Result(double loss, int iterations, int evaluations, Stop stop) {}

  private Lbfgs(int maxIterations, int history, double tolerance) {
    if (maxIterations < 1 || history < 1) {
      throw new KindlingException(
          "lbfgs: the iterations and the history must be at least 1, not "
              + maxIterations
              + " and "
              + history);
    }
    this.maxIterations = maxIterations;
    this.history = history;
    this.tolerance = SettingChecks.atLeastZero("lbfgs: the tolerance", tolerance);
  }

  /** At most 100 iterations, a history of 10, and a tolerance of 1e-9. */
  public static Lbfgs defaults() {
    return DEFAULTS;
  }

  @CheckReturnValue
  public Lbfgs maxIterations(int count) {
    return new Lbfgs(count, history, tolerance);
  }

  public int maxIterations() {
    return maxIterations;
  }

  /** How many steps it remembers. Each takes twice the parameters' memory. */
  @CheckReturnValue
  public Lbfgs history(int steps) {
    return new Lbfgs(maxIterations, steps, tolerance);
  }

  public int history() {
    return history;
  }

  /**
   * It stops when a step lowers the loss by less than this share, or the gradient's length has
   * fallen to this share of the first.
   */
  @CheckReturnValue
  public Lbfgs tolerance(double share) {
    return new Lbfgs(maxIterations, history, share);
  }

  public double tolerance() {
    return tolerance;
  }

  /**
   * Minimizes a one-element loss of some tensors, which require gradients from now on. It changes
   * them in place, and leaves them at the best point.
   */
  @CanIgnoreReturnValue
  public Result minimize(List<Tensor> parameters, Supplier<Tensor> loss) {
    LocalSearchSpace.requireLeaves(parameters);
    return LbfgsSearch.minimize(this, new LocalSearchSpace(List.copyOf(parameters), loss));
  }

  @Override
  public String toString() {
    return "lbfgs(at most %d iterations, history %d, tolerance %s)"
        .formatted(maxIterations, history, tolerance);
  }
}
