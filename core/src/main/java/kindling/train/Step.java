package kindling.train;

import java.time.Duration;

/** A step that has been applied to the network. */
public final class Step {
  private final long number;
  private final long totalSteps;
  private final int epoch;
  private final double loss;
  private final long examples;
  private final Duration elapsed;

  Step(long number, long totalSteps, int epoch, double loss, long examples, Duration elapsed) {
    this.number = number;
    this.totalSteps = totalSteps;
    this.epoch = epoch;
    this.loss = loss;
    this.examples = examples;
    this.elapsed = elapsed;
  }

  /** From 1, over the whole fit. */
  public long number() {
    return number;
  }

  /** How many steps the fit will take. */
  public long totalSteps() {
    return totalSteps;
  }

  /** From 1. */
  public int epoch() {
    return epoch;
  }

  /** The batch's mean loss before the update. */
  public double loss() {
    return loss;
  }

  /** The rows in this step's batch. */
  public long examples() {
    return examples;
  }

  /** The time since the first step began. */
  public Duration elapsed() {
    return elapsed;
  }

  @Override
  public String toString() {
    return "step " + number + " of " + totalSteps + ", epoch " + epoch + ", loss " + (float) loss;
  }
}
