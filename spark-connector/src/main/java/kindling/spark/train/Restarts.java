package kindling.spark.train;

import java.util.function.Supplier;
import kindling.KindlingException;
import kindling.spark.tensor.internal.LostBlocksException;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Does a piece of a fit again when Spark gives up a job over lost executors. Spark counts losses
 * over a job's life, and a resident task lives for hours; here each piece has a count of its own.
 */
final class Restarts {
  private static final Logger LOG = LoggerFactory.getLogger(Restarts.class);
  private static final int TRIES = 4;

  private Restarts() {}

  /**
   * The work must leave nothing half done when it throws.
   *
   * @param restoreInput computes the blocks of an input tensor that Spark alone cannot
   */
  static <T> T run(SparkContext context, String doing, Runnable restoreInput, Supplier<T> work) {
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

  /** What a task throws comes as the cause of an abort, and a cancellation is no abort. */
  private static boolean isLoss(@Nullable Throwable failure) {
    return failure instanceof SparkException
        && failure.getCause() == null
        && String.valueOf(failure.getMessage()).contains("Job aborted due to stage failure");
  }
}
