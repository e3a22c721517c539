package kindling.spark.train;

import java.util.UUID;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;

/**
 * Names, in Spark's UI, the jobs that this thread starts, and lets a cancellation interrupt their
 * tasks.
 */
final class JobLabel implements AutoCloseable {
  private static final String DESCRIPTION = "spark.job.description";
  private static final String INTERRUPT = "spark.job.interruptOnCancel";

  private final SparkContext context;
  private final String tag = "kindling-" + UUID.randomUUID();
  private final @Nullable String description;
  private final @Nullable String interrupt;

  JobLabel(SparkContext context, String label) {
    this.context = context;
    description = context.getLocalProperty(DESCRIPTION);
    interrupt = context.getLocalProperty(INTERRUPT);
    context.setLocalProperty(DESCRIPTION, label);
    context.setLocalProperty(INTERRUPT, "true");
    context.addJobTag(tag);
  }

  void cancelJobs() {
    if (!context.isStopped()) {
      context.cancelJobsWithTag(tag);
    }
  }

  @Override
  public void close() {
    context.setLocalProperty(DESCRIPTION, description);
    context.setLocalProperty(INTERRUPT, interrupt);
    context.removeJobTag(tag);
  }
}
