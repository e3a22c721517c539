package kindling.spark.train;

import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import kindling.spark.train.internal.jobs.FitClock;

/**
 * A fit's time in local mode, which stands still unless the test moves it. Tasks get a copy of the
 * clock, so its state is static.
 */
enum TestClock implements FitClock {
  CLOCK;

  /** More than the default deadline of a step. */
  private static final Duration TICK = Duration.ofSeconds(31);

  /** The aggregator looks at the clock after each event, and after 50 ms without one. */
  private static final long QUIET_NANOS = TimeUnit.MILLISECONDS.toNanos(40);

  private static long now;
  private static long lastLook;
  private static boolean skipping;

  /** A clock that stands still. */
  static synchronized FitClock stopped() {
    skipping = false;
    return CLOCK;
  }

  static synchronized void advance(Duration time) {
    now += time.toNanos();
  }

  /** From now on the clock jumps ahead whenever the driver and all tasks only wait. */
  static synchronized void skipWaits() {
    skipping = true;
    lastLook = System.nanoTime();
  }

  @Override
  public long nanos() {
    return look();
  }

  private static synchronized long look() {
    if (skipping && System.nanoTime() - lastLook > QUIET_NANOS && !anyTaskIsRunning()) {
      advance(TICK);
    }
    lastLook = System.nanoTime();
    return now;
  }

  private static boolean anyTaskIsRunning() {
    Thread[] threads = new Thread[2 * Thread.activeCount()];
    return Arrays.stream(threads, 0, Thread.enumerate(threads))
        .anyMatch(
            thread ->
                thread.getName().startsWith("Executor task launch worker")
                    && thread.getState() == Thread.State.RUNNABLE);
  }
}
