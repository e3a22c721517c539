package kindling.spark.train.internal.jobs;

import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import kindling.KindlingException;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorMetricsUpdate;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Limits how long ordinary jobs go without a running task, which Spark lets them do for ever. A
 * task that runs may take any time: Spark itself ends those of an executor that falls silent.
 */
public final class SlotWatchdog extends SparkListener {
  private static final String TAGS = "spark.job.tags";

  /** The names of Spark's metrics that count records or rows. */
  private static final Pattern COUNTS = Pattern.compile("records(Read|Written)|output rows");

  private static final long POLL_MILLIS = 100;

  private final SparkContext context;
  private final Duration limit;
  private final Runnable onProgress;
  private final String tag = "kindling-" + UUID.randomUUID();
  private final Set<Integer> jobs = new HashSet<>();
  private final Set<Object> stages = new HashSet<>();

  /** The running tasks, each with the records that it had handled at its last heartbeat. */
  private final Map<Long, Long> tasks = new HashMap<>();

  private long lastEvent;
  private boolean ended;
  private volatile boolean expired;

  private SlotWatchdog(SparkContext context, Duration limit, Runnable onProgress) {
    this.context = context;
    this.onProgress = onProgress;
    this.limit = limit;
  }

  /**
   * Watches the jobs that {@code work} starts on this thread.
   *
   * @param onProgress is called when one of their tasks starts, ends or has handled more records
   */
  public static <T> T over(
      SparkContext context, Duration limit, String doing, Runnable onProgress, Supplier<T> work) {
    SlotWatchdog watchdog = new SlotWatchdog(context, limit, onProgress);
    Thread thread = new Thread(watchdog::watch, "kindling-watchdog");
    thread.setDaemon(true);
    context.addSparkListener(watchdog);
    context.addJobTag(watchdog.tag);
    try {
      thread.start();
      return work.get();
    } catch (KindlingException e) {
      throw watchdog.expired
          ? Failures.timedOut(doing + " has waited for a free task slot", limit)
          : e;
    } finally {
      watchdog.end();
      context.removeJobTag(watchdog.tag);
      Failures.cleanUp(() -> context.removeSparkListener(watchdog));
    }
  }

  private synchronized void watch() {
    try {
      while (!ended) {
        if (!jobs.isEmpty() && tasks.isEmpty() && System.nanoTime() - lastEvent > limit.toNanos()) {
          expired = true;
          context.cancelJobsWithTag(tag);
          return;
        }
        TimeUnit.MILLISECONDS.timedWait(this, POLL_MILLIS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized void end() {
    ended = true;
    notifyAll();
  }

  @Override
  public synchronized void onJobStart(SparkListenerJobStart job) {
    if (job.properties() != null && job.properties().getProperty(TAGS, "").contains(tag)) {
      jobs.add(job.jobId());
      stages.addAll(CollectionConverters.asJava(job.stageIds()));
      lastEvent = System.nanoTime();
    }
  }

  @Override
  public synchronized void onJobEnd(SparkListenerJobEnd job) {
    if (jobs.remove(job.jobId()) && jobs.isEmpty()) {
      tasks.clear();
    }
  }

  @Override
  public synchronized void onTaskStart(SparkListenerTaskStart task) {
    if (stages.contains(task.stageId())) {
      tasks.put(task.taskInfo().taskId(), 0L);
      onProgress.run();
    }
  }

  @Override
  public synchronized void onTaskEnd(SparkListenerTaskEnd task) {
    if (tasks.remove(task.taskInfo().taskId()) != null) {
      lastEvent = System.nanoTime();
      onProgress.run();
    }
  }

  @Override
  public synchronized void onExecutorMetricsUpdate(SparkListenerExecutorMetricsUpdate heartbeat) {
    for (var task : CollectionConverters.asJava(heartbeat.accumUpdates())) {
      long records =
          CollectionConverters.asJava(task._4()).stream()
              .filter(metric -> metric.name().exists(name -> COUNTS.matcher(name).find()))
              .map(metric -> metric.update().getOrElse(() -> null))
              .mapToLong(value -> value instanceof Long count ? count : 0)
              .sum();
      Long before = tasks.replace((Long) task._1(), records);
      if (before != null && before != records) {
        onProgress.run();
      }
    }
  }
}
