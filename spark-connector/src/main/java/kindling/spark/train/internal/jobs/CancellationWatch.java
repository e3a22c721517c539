package kindling.spark.train.internal.jobs;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import kindling.KindlingException;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;

/**
 * Lets a fit see its cancellation at any moment. Spark cancels only the jobs that a group has just
 * then, and a fit often has none: between two jobs, in a listener, or while it waits for another
 * fit. So the watch keeps a {@link PlaceholderJob} in the caller's group until it is closed.
 */
public final class CancellationWatch implements AutoCloseable {
  private static final String GROUP = "spark.jobGroup.id";
  private static final String TAGS = "spark.job.tags";
  private static final long RECANCEL_MILLIS = 100;

  private final SparkContext context;
  private final String tag = "kindling-" + UUID.randomUUID();

  /** The current placeholder, and earlier ones whose cancellation may still be on its way. */
  private final List<PlaceholderJob> placeholders = new CopyOnWriteArrayList<>();

  private boolean placed;
  private @Nullable String group;
  private @Nullable String tags;
  private volatile boolean guarding;

  public CancellationWatch(SparkContext context) {
    this.context = context;
  }

  /** Runs work of several jobs and fits, which a cancellation ends even if it comes between two. */
  public static <T> T over(SparkContext context, Supplier<T> work) {
    try (CancellationWatch watch = new CancellationWatch(context)) {
      watch.followThisThread();
      return watch.guard(work);
    }
  }

  /** Watches this thread's job group and tags from now on. */
  public synchronized void followThisThread() {
    String newGroup = context.getLocalProperty(GROUP);
    String newTags = context.getLocalProperty(TAGS);
    if (context.isStopped()
        || (placed && Objects.equals(group, newGroup) && Objects.equals(tags, newTags))) {
      return;
    }
    // In this order, there is a job to cancel at every moment.
    PlaceholderJob next = new PlaceholderJob(context, this::cancelGuardedJobs);
    placeholders.forEach(PlaceholderJob::withdraw);
    placeholders.removeIf(job -> job.hasEnded() && job.cancellation().isEmpty());
    placeholders.add(next);
    placed = true;
    group = newGroup;
    tags = newTags;
  }

  private Optional<Throwable> cancellation() {
    for (PlaceholderJob job : placeholders) {
      if (job.cancellation().isPresent()) {
        return job.cancellation();
      }
    }
    return Optional.empty();
  }

  /** Throws if the fit has been cancelled, and then watches no more until it follows a thread. */
  public void check() {
    Optional<Throwable> cancellation = cancellation();
    if (cancellation.isPresent()) {
      close();
      throw Failures.ofJob("the fit", cancellation.get());
    }
  }

  /** Runs work whose jobs must end even if they begin after the cancellation. */
  @CanIgnoreReturnValue
  public <T> T guard(Supplier<T> work) {
    guarding = true;
    context.addJobTag(tag);
    try {
      check();
      return work.get();
    } catch (KindlingException e) {
      check();
      throw e;
    } finally {
      guarding = false;
      context.removeJobTag(tag);
    }
  }

  private void cancelGuardedJobs() {
    if (guarding && cancellation().isPresent() && !context.isStopped()) {
      context.cancelJobsWithTag(tag);
      CompletableFuture.delayedExecutor(RECANCEL_MILLIS, TimeUnit.MILLISECONDS)
          .execute(this::cancelGuardedJobs);
    }
  }

  @Override
  public synchronized void close() {
    placeholders.forEach(PlaceholderJob::withdraw);
    placeholders.clear();
    placed = false;
  }
}
