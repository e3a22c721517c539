package kindling.spark.train.internal.worker;

import org.jspecify.annotations.Nullable;

/**
 * Ends a pass for a reason outside the user's code, so that it is not reported as the user's error.
 */
final class Disturbance extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** With no cause, the driver has ended the attempt. */
  Disturbance(@Nullable Exception cause) {
    super(cause);
  }

  /** Spark finds its own errors among the causes, and tries the task again. */
  void failTaskIfCaused() {
    if (getCause() != null) {
      throw this;
    }
  }
}
