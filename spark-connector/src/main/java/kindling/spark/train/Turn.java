package kindling.spark.train;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.function.Supplier;
import kindling.KindlingException;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A fit's sole use of a SparkContext: two fits' resident tasks would hold each other's slots. A fit
 * keeps its turn from step to step, but loses it to one that waits if it is left idle, and then
 * waits for its next. A turn belongs to no thread.
 */
final class Turn {
  private static final Logger LOG = LoggerFactory.getLogger(Turn.class);
  private static final long POLL_MILLIS = 50;
  private static final Map<SparkContext, Seat> SEATS =
      Collections.synchronizedMap(new WeakHashMap<>());

  /** Its monitor guards the state of every turn on one context. */
  private static final class Seat {
    final Deque<Turn> waiting = new ArrayDeque<>();
    @Nullable Turn holder;

    /** When the holder last got on with its work. */
    volatile long lastProgress;
  }

  private final Seat seat;
  private final Duration idleTimeout;
  private final Duration timeout;
  private final Clock clock;
  final CancellationWatch cancellation;
  private Runnable dismissWorkers = () -> {};
  private boolean busy;
  private long idleSince;
  private @Nullable Thread lastThread;

  Turn(SparkContext context, Settings settings, Clock clock) {
    seat = SEATS.computeIfAbsent(context, unused -> new Seat());
    idleTimeout = settings.idleTimeout();
    timeout = settings.timeout();
    this.clock = clock;
    cancellation = new CancellationWatch(context);
  }

  /** Tells the fits that wait that this one is getting on. Any thread may call it. */
  void noteProgress() {
    seat.lastProgress = clock.nanos();
  }

  /**
   * What frees this fit's slots. Another fit's thread runs it, but never during this one's work.
   */
  void whenLost(Runnable action) {
    synchronized (seat) {
      dismissWorkers = action;
    }
  }

  /** Waits for as long as other fits make progress. */
  @CanIgnoreReturnValue
  <T> T during(Supplier<T> work) {
    cancellation.followThisThread();
    take();
    try {
      return work.get();
    } catch (KindlingException e) {
      // A cancellation that ended a job must not be thrown again to a loop that goes on.
      cancellation.close();
      throw e;
    } finally {
      synchronized (seat) {
        busy = false;
        noteProgress();
        idleSince = clock.nanos();
      }
    }
  }

  private void take() {
    synchronized (seat) {
      long start = clock.nanos();
      seat.waiting.add(this);
      try {
        if (!isDue()) {
          LOG.warn("This fit is waiting for another fit on this SparkContext");
        }
        for (cancellation.check(); !isDue(); cancellation.check()) {
          long now = clock.nanos();
          if (Math.min(now - start, now - seat.lastProgress) > timeout.toNanos()) {
            throw Failures.timedOut(
                "this fit waits for another on its SparkContext, which has made no progress",
                timeout);
          }
          seat.wait(POLL_MILLIS);
        }
      } catch (InterruptedException e) {
        throw Failures.interrupted(e);
      } finally {
        seat.waiting.remove(this);
      }
      if (seat.holder != null && !seat.holder.equals(this)) {
        seat.holder.dismissWorkers.run();
      }
      seat.holder = this;
      busy = true;
      noteProgress();
      lastThread = Thread.currentThread();
    }
  }

  private boolean isDue() {
    Turn holder = seat.holder;
    boolean first = equals(seat.waiting.peek());
    if (holder == null || holder.equals(this)) {
      return first || holder != null;
    }
    // A fit cannot go on while its own thread is here, as in a listener that evaluates.
    return !holder.busy
        && (Thread.currentThread().equals(holder.lastThread)
            || (first && clock.nanos() - holder.idleSince > holder.idleTimeout.toNanos()));
  }

  /** Gives the turn up for good, after a clean-up that needs no turn and is not disturbed. */
  void end(Runnable cleanUp) {
    synchronized (seat) {
      busy = true;
    }
    try {
      cleanUp.run();
    } finally {
      cancellation.close();
      synchronized (seat) {
        if (equals(seat.holder)) {
          seat.holder = null;
        }
        seat.notifyAll();
      }
    }
  }
}
