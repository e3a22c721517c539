package kindling.spark.train.internal.jobs;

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
 * Lets one fit at a time use a SparkContext, since two fits' workers could each hold slots that the
 * other waits for. A fit keeps the lock from step to step, but a waiting fit takes it once the
 * holder has been idle for a while. The lock belongs to a fit, and any thread may use it.
 */
public final class ContextLock {
  private static final Logger LOG = LoggerFactory.getLogger(ContextLock.class);
  private static final long POLL_MILLIS = 50;
  private static final Map<SparkContext, SharedState> STATES =
      Collections.synchronizedMap(new WeakHashMap<>());

  /** Its monitor guards the state of every lock on one context. */
  private static final class SharedState {
    final Deque<ContextLock> waiting = new ArrayDeque<>();
    @Nullable ContextLock holder;

    /** When the holder last made progress. */
    volatile long lastProgress;
  }

  private final SharedState shared;
  private final Duration idleTimeout;
  private final Duration timeout;
  private final FitClock clock;
  public final CancellationWatch cancellation;
  private Runnable dismissWorkers = () -> {};
  private boolean busy;
  private long idleSince;
  private @Nullable Thread lastThread;

  public ContextLock(SparkContext context, FitConfig config) {
    shared = STATES.computeIfAbsent(context, unused -> new SharedState());
    idleTimeout = config.idleTimeout();
    timeout = config.timeout();
    clock = config.clock();
    cancellation = new CancellationWatch(context);
  }

  /** Tells the waiting fits that this one is making progress. Any thread may call it. */
  public void noteProgress() {
    shared.lastProgress = clock.nanos();
  }

  /**
   * Sets what frees this fit's slots when another takes the lock. It runs on the other fit's
   * thread, and never during this one's work.
   */
  public void whenLost(Runnable action) {
    synchronized (shared) {
      dismissWorkers = action;
    }
  }

  /** Runs work under the lock, for which it waits as long as its holder makes progress. */
  @CanIgnoreReturnValue
  public <T> T during(Supplier<T> work) {
    cancellation.followThisThread();
    take();
    try {
      return work.get();
    } catch (KindlingException e) {
      // A cancellation that ended a job must not be thrown again to a loop that goes on.
      cancellation.close();
      throw e;
    } finally {
      synchronized (shared) {
        busy = false;
        noteProgress();
        idleSince = clock.nanos();
      }
    }
  }

  private void take() {
    synchronized (shared) {
      long start = clock.nanos();
      shared.waiting.add(this);
      try {
        if (!mayTake()) {
          LOG.warn("This fit is waiting for another fit on this SparkContext");
        }
        for (cancellation.check(); !mayTake(); cancellation.check()) {
          long now = clock.nanos();
          if (Math.min(now - start, now - shared.lastProgress) > timeout.toNanos()) {
            throw Failures.timedOut(
                "this fit waits for another on its SparkContext, which has made no progress",
                timeout);
          }
          shared.wait(POLL_MILLIS);
        }
      } catch (InterruptedException e) {
        throw Failures.interrupted(e);
      } finally {
        shared.waiting.remove(this);
      }
      if (shared.holder != null && !shared.holder.equals(this)) {
        shared.holder.dismissWorkers.run();
      }
      shared.holder = this;
      busy = true;
      noteProgress();
      lastThread = Thread.currentThread();
    }
  }

  private boolean mayTake() {
    ContextLock holder = shared.holder;
    boolean first = equals(shared.waiting.peek());
    if (holder == null || holder.equals(this)) {
      return first || holder != null;
    }
    // The holder cannot go on while its own thread waits here, as in a listener that evaluates.
    return !holder.busy
        && (Thread.currentThread().equals(holder.lastThread)
            || (first && clock.nanos() - holder.idleSince > holder.idleTimeout.toNanos()));
  }

  /**
   * Gives the lock up for good. The clean-up does not wait for the lock, and no other fit dismisses
   * the workers during it.
   */
  public void end(Runnable cleanUp) {
    synchronized (shared) {
      busy = true;
    }
    try {
      cleanUp.run();
    } finally {
      cancellation.close();
      synchronized (shared) {
        if (equals(shared.holder)) {
          shared.holder = null;
        }
        shared.notifyAll();
      }
    }
  }
}
