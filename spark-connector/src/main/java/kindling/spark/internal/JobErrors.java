package kindling.spark.internal;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.function.Supplier;
import kindling.KindlingException;

/** Turns the failure of a Spark job into a {@link KindlingException}. */
public final class JobErrors {
  private static final int MAX_CAUSES = 32;

  private JobErrors() {}

  /** Runs jobs, and throws their failure as {@link #of} gives it. */
  @CanIgnoreReturnValue
  public static <T> T during(String doing, Supplier<T> jobs) {
    try {
      return jobs.get();
    } catch (Exception e) { // Spark throws checked exceptions without declaring them.
      if (e instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      throw of(doing, e);
    }
  }

  /** Our own error where a task threw one, without the wrapping that Spark adds. */
  public static KindlingException of(String doing, Throwable failure) {
    Throwable cause = failure;
    for (int depth = 0; cause != null && depth < MAX_CAUSES; depth++, cause = cause.getCause()) {
      if (cause instanceof KindlingException own) {
        return own;
      }
    }
    return new KindlingException(
        doing + " failed: " + String.valueOf(failure.getMessage()).lines().findFirst().orElse(""),
        failure);
  }
}
