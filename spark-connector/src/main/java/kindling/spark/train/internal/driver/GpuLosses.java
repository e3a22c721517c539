package kindling.spark.train.internal.driver;

import java.util.HashSet;
import java.util.Set;
import kindling.DeviceLostException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The executors that have lost their GPU in one step or validation. Each of them exits, and Spark
 * replaces it. A fault that follows the step from one executor to the next is a kernel's, and ends
 * the fit.
 */
final class GpuLosses {
  private static final Logger LOG = LoggerFactory.getLogger(GpuLosses.class);

  /** Fewer than the four failures of a task after which Spark, by default, aborts its job. */
  private static final int LIMIT = 3;

  private final String doing;
  private final boolean localMode;
  private final Set<Long> executors = new HashSet<>();

  GpuLosses(String doing, boolean localMode) {
    this.doing = doing;
    this.localMode = localMode;
  }

  /** Throws unless another attempt is worth making. */
  void add(long executor, DeviceLostException loss) {
    if (localMode) {
      throw new DeviceLostException(
          doing
              + " lost the GPU: "
              + loss.getMessage()
              + "; local mode has no executor to replace, so restart the application",
          loss);
    }
    if (!executors.add(executor)) {
      return;
    }
    if (executors.size() >= LIMIT) {
      throw new DeviceLostException(
          doing
              + " lost the GPU of "
              + LIMIT
              + " executors in a row; check your own kernels, and the cards. Last, "
              + loss.getMessage(),
          loss);
    }
    LOG.warn("An executor lost its GPU, so {} starts again: {}", doing, loss.getMessage());
  }
}
