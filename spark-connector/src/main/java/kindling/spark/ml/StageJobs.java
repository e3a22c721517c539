package kindling.spark.ml;

import java.util.UUID;
import java.util.function.Supplier;
import kindling.KindlingException;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.Dataset;

/** Runs the jobs that an estimator needs besides its training, so that they fail as that does. */
final class StageJobs {
  private static final int MOST_CAUSES = 32;

  private StageJobs() {}

  static <T> T run(Dataset<?> frame, String doing, Supplier<T> jobs) {
    SparkContext context = frame.sparkSession().sparkContext();
    String tag = "kindling-" + UUID.randomUUID();
    context.addJobTag(tag);
    try {
      return jobs.get();
    } catch (Exception e) { // Spark throws checked exceptions without declaring them.
      // An interrupt ends the wait for a job, but not the job.
      if (!context.isStopped()) {
        context.cancelJobsWithTag(tag);
      }
      throw unwrapped(doing, e);
    } finally {
      context.removeJobTag(tag);
    }
  }

  private static KindlingException unwrapped(String doing, Exception failure) {
    if (failure instanceof InterruptedException) {
      Thread.currentThread().interrupt();
      return new KindlingException("the fit was interrupted", failure);
    }
    Throwable cause = failure;
    for (int depth = 0; cause != null && depth < MOST_CAUSES; depth++, cause = cause.getCause()) {
      if (cause instanceof KindlingException own) {
        return own;
      }
    }
    return new KindlingException(
        doing + " failed: " + String.valueOf(failure.getMessage()).lines().findFirst().orElse(""),
        failure);
  }
}
