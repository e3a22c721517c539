package kindling.spark.train.internal.driver;

import java.util.List;
import java.util.Set;
import kindling.spark.train.internal.jobs.ExecutorControl;
import kindling.spark.train.internal.jobs.Failures;
import kindling.spark.train.internal.jobs.FitClock;
import kindling.spark.train.internal.jobs.FitConfig;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Notices workers that are late, frozen or about to be removed, and a fit that has stalled. */
final class ProgressWatch {
  private static final Logger LOG = LoggerFactory.getLogger(ProgressWatch.class);
  private static final long NOTICE_NANOS = 250_000_000;

  /** What the aggregator must do about a deadline. */
  enum Remedy {
    NONE,
    NEW_ATTEMPT,
    NEW_WORKERS
  }

  private final FitConfig config;
  private final FitClock clock;
  private final SparkContext context;
  private final WorkerRegistry workers;
  private final Pulses pulses;
  private final PeerChoice peers;
  private long lastLookForNotice;

  /**
   * The step's deadline counts from here: the attempt's start, or an awaited worker's last
   * progress.
   */
  private long awaitedSince;

  /** The fit's timeout counts from here: the goal's start, or any worker's last progress. */
  private long stalledSince;

  ProgressWatch(
      FitConfig config,
      SparkContext context,
      WorkerRegistry workers,
      Pulses pulses,
      PeerChoice peers) {
    this.config = config;
    clock = config.clock();
    this.context = context;
    this.workers = workers;
    this.pulses = pulses;
    this.peers = peers;
    lastLookForNotice = clock.nanos();
  }

  /**
   * Restarts the timeout, so that a large step or validation may take any time while it advances.
   *
   * @param awaited whether the attempt was waiting for this progress, which restarts the deadline
   *     too
   */
  void restart(boolean awaited) {
    stalledSince = clock.nanos();
    if (awaited) {
      awaitedSince = stalledSince;
    }
  }

  void attemptBegan(long now) {
    awaitedSince = now;
  }

  /**
   * Spark waits for the tasks of an executor that it is to remove, and gives it none of a new job.
   */
  boolean findsDecommissioned() {
    if (clock.nanos() - lastLookForNotice <= NOTICE_NANOS) {
      return false;
    }
    lastLookForNotice = clock.nanos();
    return workers.anyOn(ExecutorControl.decommissioned(context));
  }

  /** Once the deadline has passed, replaces frozen executors, or else marks the late workers. */
  Remedy checkDeadline(String goal, Attempt attempt, StepDeadline deadline, long now)
      throws InterruptedException {
    if (now - awaitedSince <= deadline.nanos()) {
      return Remedy.NONE;
    }
    // An executor's silence shows only from the probe after it began.
    Set<Long> frozen =
        pulses.silentSince(now - (long) deadline.nanos() + 2 * config.probeInterval().toNanos());
    if (!frozen.isEmpty() && ExecutorControl.replace(context, frozen)) {
      stalledSince = clock.nanos();
      // Only the tasks of a new job know that its shuffle files are gone.
      return Remedy.NEW_WORKERS;
    }
    boolean withStragglers = !attempt.header.validation();
    List<Long> late =
        attempt.roster() == null
            ? workers.markLate(attempt.awaited(), withStragglers)
            : workers.markLateAmongPeers(pulses::awaitsPeers, withStragglers);
    if (late == null) {
      peers.failed(attempt, "nothing came from other executors within the deadline of " + goal);
    } else if (late.isEmpty()) {
      return Remedy.NONE;
    } else {
      LOG.warn("Tasks {} missed the deadline of {}; assigning their shards again", late, goal);
      deadline.missedBy(late);
    }
    stalledSince = now;
    return Remedy.NEW_ATTEMPT;
  }

  /** For a goal that is not reached yet. */
  void requireProgress(String goal, @Nullable Attempt attempt, long now) {
    if (now - stalledSince > config.timeout().toNanos()) {
      throw Failures.timedOut(
          goal
              + " has waited "
              + (attempt == null ? "for a free task slot" : "for tasks " + attempt.awaited()),
          config.timeout());
    }
  }
}
