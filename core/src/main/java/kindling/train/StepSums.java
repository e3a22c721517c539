package kindling.train;

import kindling.train.internal.Sums;

/**
 * All that a step's rows add up to.
 *
 * @param scale what turns the sums' gradients into those of the mean loss
 */
record StepSums(Sums sums, long rows, double loss, double weight, double scale) {
  /** Waits for the device. */
  static StepSums read(Sums sums, long rows) {
    Sums.Totals totals = sums.totals();
    return new StepSums(
        sums, rows, totals.loss(), totals.weight(), totals.weight() == 0 ? 0 : 1 / totals.weight());
  }

  double meanLoss() {
    return mean(loss, weight);
  }

  /** The mean loss, or zero for a batch whose weights are all zero. */
  static double mean(double loss, double weight) {
    return weight == 0 ? 0 : loss / weight;
  }
}
