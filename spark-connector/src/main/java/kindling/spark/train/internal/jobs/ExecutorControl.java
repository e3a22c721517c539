package kindling.spark.train.internal.jobs;

import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.ExecutorProcessLost;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Asks Spark's scheduler about executors, by their {@link ExecutorNumber}. That is not public API,
 * so no other class does.
 */
public final class ExecutorControl {
  private static final Logger LOG = LoggerFactory.getLogger(ExecutorControl.class);
  private static final long REMOVAL_MILLIS = 5000;
  private static final long POLL_MILLIS = 20;

  private ExecutorControl() {}

  /** Those that Spark is about to remove, as when a spot machine has been given notice. */
  public static List<Long> decommissioned(SparkContext context) {
    return ids(context).stream()
        .filter(id -> context.taskScheduler().getExecutorDecommissionState(id).isDefined())
        .map(ExecutorNumber::of)
        .toList();
  }

  /**
   * Does to frozen executors what Spark would after its network timeout: replaces them, and forgets
   * their blocks and shuffle files, for which other tasks would wait. Returns whether there was any
   * such executor.
   */
  public static boolean replace(SparkContext context, Set<Long> frozen)
      throws InterruptedException {
    List<String> ids =
        ids(context).stream().filter(id -> frozen.contains(ExecutorNumber.of(id))).toList();
    for (String id : ids) {
      LOG.warn(
          "Executor {} has been silent for most of a step's deadline; Spark is asked to replace it",
          id);
      context.killAndReplaceExecutor(id);
      ((CoarseGrainedSchedulerBackend) context.schedulerBackend())
          .removeExecutor(
              id,
              new ExecutorProcessLost(
                  "it was silent past spark.kindling.stepDeadline", Option.empty(), false));
    }
    for (long left = REMOVAL_MILLIS;
        left > 0 && !Collections.disjoint(ids, ids(context));
        left -= POLL_MILLIS) {
      TimeUnit.MILLISECONDS.sleep(POLL_MILLIS);
    }
    return !ids.isEmpty();
  }

  private static List<String> ids(SparkContext context) {
    return context.schedulerBackend() instanceof CoarseGrainedSchedulerBackend cluster
        ? CollectionConverters.asJava(cluster.getExecutorIds())
        : List.of();
  }
}
