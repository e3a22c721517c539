package kindling.spark.train.internal.driver;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * How long a worker may keep one step or validation waiting. It doubles with each miss, so that
 * work which is slow on any worker still ends. It grows past half the timeout only for misses whose
 * workers later returned. Otherwise a few stalled workers would fail a fit that the rest could
 * finish.
 */
final class StepDeadline {
  /** The deadline is at least this many times the last step's duration, up to half the timeout. */
  private static final int STEPS = 10;

  private final double first;
  private final double halfTimeout;

  /** The late workers of each miss, until one of them is back. */
  private final List<List<Long>> away = new ArrayList<>();

  private int misses;

  StepDeadline(Duration shortest, Duration timeout, long lastStepNanos) {
    halfTimeout = timeout.toNanos() / 2.0;
    first =
        Math.max(
            (double) shortest.toNanos(), Math.min((double) STEPS * lastStepNanos, halfTimeout));
  }

  void missedBy(List<Long> workers) {
    away.add(workers);
    misses++;
  }

  void noteReturns(Predicate<Long> isBack) {
    away.removeIf(late -> late.stream().anyMatch(isBack));
  }

  double nanos() {
    return Math.max(
        Math.scalb(first, misses - away.size()), Math.min(Math.scalb(first, misses), halfTimeout));
  }
}
