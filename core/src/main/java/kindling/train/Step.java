package kindling.train;

import java.time.Duration;
import java.util.Map;
import java.util.OptionalDouble;
import kindling.train.internal.Progress;
import kindling.train.internal.StepSums;

/** A step that has been applied to the network. */
public final class Step {
  private final long index;
  private final Timeline timeline;
  private final double loss;
  private final Map<String, Double> headLosses;
  private final long examples;
  private final double learningRate;
  private final double norm;
  private final Duration elapsed;
  private final Timing timing;

  Step(
      long index,
      Timeline timeline,
      StepSums sums,
      double learningRate,
      double norm,
      Duration elapsed,
      Timing timing) {
    this.timing = timing;
    this.index = index;
    this.timeline = timeline;
    loss = sums.meanLoss();
    headLosses = sums.terms().headMeans(sums.totals());
    examples = sums.rows();
    this.learningRate = learningRate;
    this.norm = norm;
    this.elapsed = elapsed;
  }

  /** From 1, over the whole fit. */
  public long number() {
    return index + 1;
  }

  /** How many steps the fit will take at most; {@code Long.MAX_VALUE} where nothing limits them. */
  public long totalSteps() {
    return timeline.lastStep();
  }

  /** From 1. */
  public int epoch() {
    return Math.toIntExact(timeline.epochOf(index) + 1);
  }

  /** Whether this is the last step of its epoch. */
  public boolean endsEpoch() {
    return timeline.endsEpoch(index);
  }

  /** The mean loss of the step's rows before the update. */
  public double loss() {
    return loss;
  }

  /**
   * Each {@link Head}'s mean loss before its weight, by its output's name. It is NaN where no row
   * of the step has that head's label.
   */
  public Map<String, Double> headLosses() {
    return headLosses;
  }

  /** The rows in this step. */
  public long examples() {
    return examples;
  }

  /** The rate that this step used for parameters that are in no group. */
  public double learningRate() {
    return learningRate;
  }

  /**
   * The gradients' norm before {@link Trainer#clipNorm} scaled them; without that, and for a round
   * of local steps, it is empty.
   */
  public OptionalDouble gradientNorm() {
    return Double.isNaN(norm) ? OptionalDouble.empty() : OptionalDouble.of(norm);
  }

  /** The time since the first step began, without any between a checkpoint and its resumption. */
  public Duration elapsed() {
    return elapsed;
  }

  /** Where this step's time went. */
  public Timing timing() {
    return timing;
  }

  @Override
  public String toString() {
    return "step "
        + number()
        + (timeline.total().isPresent() ? " of " + totalSteps() : "")
        + ", epoch "
        + epoch()
        + ", loss "
        + (float) loss
        + Progress.ofHeads(headLosses);
  }
}
