package kindling.spark.train.internal.protocol;

import kindling.train.internal.Meter;

/**
 * The nanoseconds that some workers spent on a step, added up. A subtree's last chunk carries it.
 *
 * @param longest the most that one worker spent in all
 */
public record WorkerTimes(long workers, long data, long compute, long exchange, long longest) {
  public static final WorkerTimes NONE = new WorkerTimes(0, 0, 0, 0, 0);

  public static WorkerTimes of(Meter one) {
    return new WorkerTimes(
        1, one.data, one.compute, one.exchange, one.data + one.compute + one.exchange);
  }

  public WorkerTimes plus(WorkerTimes other) {
    return new WorkerTimes(
        workers + other.workers,
        data + other.data,
        compute + other.compute,
        exchange + other.exchange,
        Math.max(longest, other.longest));
  }

  /** Adds the means to the meter. The time beyond the slowest worker's counts as exchange. */
  public void report(Meter meter, long attemptNanos) {
    meter.data += data / workers;
    meter.compute += compute / workers;
    meter.exchange += exchange / workers + Math.max(0, attemptNanos - longest);
  }
}
