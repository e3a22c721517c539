package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import kindling.DataException;
import kindling.nn.internal.BadLabel;
import kindling.nn.internal.losses.Targets;
import kindling.tensor.Tensor;

/** How far the output's distribution is from the target's; see {@link Loss#klDivergence}. */
public final class KlDivergence implements Loss {
  private static final long serialVersionUID = 1;
  private static final String NAME = "klDivergence";

  private final boolean logTarget;

  KlDivergence(boolean logTarget) {
    this.logTarget = logTarget;
  }

  /** Whether the targets are log-probabilities too. */
  @CheckReturnValue
  public KlDivergence logTarget(boolean logTarget) {
    return new KlDivergence(logTarget);
  }

  @Override
  public Tensor perExample(Tensor output, Tensor target) {
    return Targets.compare(NAME, output, target, (x, y) -> Targets.sumOfEachRow(terms(x, y)));
  }

  private Tensor terms(Tensor output, Tensor target) {
    Tensor shares;
    Tensor logs;
    if (logTarget) {
      logs = Targets.checked(target, target.le(0).logicalNot(), log -> notALog(log.real()));
      shares = logs.exp();
    } else {
      shares = Targets.probabilities(NAME, target);
      logs = shares.where(shares.gt(0), 1).log();
    }
    // A class with no share adds nothing, even where a logarithm is infinite.
    return shares.mul(logs.sub(output).where(shares.gt(0), 0));
  }

  @Override
  public void checkLabel(double label, Tensor output) {
    if (!logTarget) {
      Targets.requireProbability(NAME, label);
    } else if (label > 0 || Double.isNaN(label)) {
      throw notALog(label);
    }
  }

  private static DataException notALog(double label) {
    return BadLabel.error(
        label, "is not a log-probability, which logTarget asks for: those are at most 0");
  }

  @Override
  public String toString() {
    return NAME + "(log target " + logTarget + ")";
  }
}
