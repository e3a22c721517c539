package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import kindling.KindlingException;
import kindling.nn.internal.losses.Targets;
import kindling.tensor.Tensor;

/** Huber's loss, which outliers sway less than they do a square; see {@link Loss#huber}. */
public final class Huber implements Loss {
  private static final long serialVersionUID = 1;

  private final double delta;

  Huber(double delta) {
    if (!(delta > 0 && Double.isFinite(delta))) {
      throw new KindlingException("huber: delta must be finite and above zero, not " + delta);
    }
    this.delta = delta;
  }

  /** The difference at which the parabola turns into a line. */
  @CheckReturnValue
  public Huber delta(double delta) {
    return new Huber(delta);
  }

  @Override
  public Tensor perExample(Tensor output, Tensor target) {
    return Targets.compare(
        "huber",
        output,
        target,
        (x, y) -> {
          Tensor difference = x.sub(y);
          Tensor near = difference.clamp(-delta, delta);
          return Targets.meanOfEachRow(near.mul(difference.sub(near.mul(0.5))));
        });
  }

  @Override
  public String toString() {
    return "huber(delta " + delta + ")";
  }
}
