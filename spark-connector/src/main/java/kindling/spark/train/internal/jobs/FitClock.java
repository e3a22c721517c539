package kindling.spark.train.internal.jobs;

import java.io.Serializable;

/**
 * The time in which a fit's deadlines and timeouts are counted. Tests give one that they control.
 */
@FunctionalInterface
public interface FitClock extends Serializable {
  FitClock SYSTEM = System::nanoTime;

  long nanos();
}
