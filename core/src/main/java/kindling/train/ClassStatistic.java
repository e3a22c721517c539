package kindling.train;

import java.io.Serializable;

/** What one kind of {@link ClassMetric} keeps of a batch, and makes of it. */
interface ClassStatistic extends Serializable {
  double[] measure(Predictions predictions);

  double value(double[] state);

  /** Whether a threshold means anything to it. */
  default boolean decides() {
    return true;
  }
}
