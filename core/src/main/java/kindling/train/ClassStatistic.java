package kindling.train;

import java.io.Serializable;

/** How one kind of {@link ClassMetric} turns a batch into a state, and a state into a value. */
interface ClassStatistic extends Serializable {
  double[] measure(Predictions predictions);

  double value(double[] state);

  /** Whether its value depends on the decision threshold. */
  default boolean decides() {
    return true;
  }
}
