package kindling.spark.train.internal.jobs;

import java.util.function.Supplier;
import kindling.KindlingException;
import kindling.spark.tensor.internal.LostBlocksException;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Repeats a part of a fit when Spark gives up a job over lost executors. Spark counts losses over a
 * job's life, and a worker's task lives for hours; here the layout, each step and each validation
 * have their own count.
 */
public final class Restarts {
  private static final Logger LOG = LoggerFactory.getLogger(Restarts.class);
  private static final int TRIES = 4;

  private Restarts() {}

  /**
   * The work must leave nothing half done when it throws.
   *
   * @param restoreInput computes the blocks of an input tensor that Spark alone cannot
   */
  public static <T> T run(
      SparkContext context, String doing, Runnable restoreInput, Supplier<T> work) {
    for (int tries = 1; ; tries++) {
      try {
        return work.get();
      } catch (KindlingException e) {
        boolean inputIsLost = LostBlocksException.explains(e);
        if (!(inputIsLost || isLoss(e.getCause())) || context.isStopped()) {
          throw e;
        }
        if (tries == TRIES) {
          throw new KindlingException(
              doing
                  + " lost executors until Spark gave up, "
                  + TRIES
                  + " times in a row; see their logs, for lack of memory above all. Last, "
                  + e.getMessage(),
              e.getCause());
        }
        LOG.warn("Executors were lost, so {} starts again: {}", doing, e.getMessage());
        if (inputIsLost) {
          restoreInput.run();
        }
      }
    }
  }

  /**
   * A stage that was aborted with no cause lost its executors. A task's own error would be the
   * cause, and a cancellation has another message.
   */
  private static boolean isLoss(@Nullable Throwable failure) {
    return failure instanceof SparkException
        && failure.getCause() == null
        && String.valueOf(failure.getMessage()).contains("Job aborted due to stage failure");
  }
}
