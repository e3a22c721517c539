package kindling.spark.train.internal.driver;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import kindling.spark.train.internal.data.AnyShardRdd;
import kindling.spark.train.internal.jobs.Failures;
import kindling.spark.train.internal.jobs.FitConfig;
import kindling.spark.train.internal.jobs.JobLabel;
import kindling.spark.train.internal.protocol.DriverReply.Stop;
import kindling.spark.train.internal.protocol.WorkerRequest.Leave;
import kindling.spark.train.internal.transport.PortTransport;
import kindling.spark.train.internal.transport.Transport;
import kindling.spark.train.internal.transport.Transport.Call;
import kindling.spark.train.internal.worker.DriverClient;
import kindling.spark.train.internal.worker.Worker;
import kindling.spark.train.internal.worker.Workload;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.jspecify.annotations.Nullable;

/**
 * The Spark jobs whose tasks are a fit's workers, and the queue of their requests. There is one job
 * at a time. When it is retired, because the fit is over or its workers were left idle, each of its
 * tasks is told to stop as soon as it asks anything, and so gives up its slot.
 */
final class WorkerJobs implements AutoCloseable {
  /**
   * How long tasks get to end by themselves before their job is cancelled, which Spark would log.
   */
  private static final long GRACE_MILLIS = 2000;

  /** Something for the aggregator to handle. */
  sealed interface Event {}

  record Called(Call call) implements Event {}

  /** Spark has reported that a task failed or was lost. It need not be one of the fit's. */
  record TaskDied(long worker) implements Event {}

  private final JavaRDD<byte[]> shards;
  private final SparkContext context;
  private final Workload workload;
  private final DriverClient.Traffic traffic;
  private final int tasks;
  private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();
  private final List<JavaFutureAction<Void>> running = new ArrayList<>();
  private final Transport transport;
  private final SparkListener deaths =
      new SparkListener() {
        @Override
        public void onTaskEnd(SparkListenerTaskEnd end) {
          if (!end.taskInfo().successful()) {
            events.add(new TaskDied(end.taskInfo().taskId()));
          }
        }
      };
  private int current;
  private volatile int retired;

  WorkerJobs(JavaRDD<byte[]> shards, Workload workload, int tasks) {
    this.shards = shards;
    this.context = shards.context();
    this.workload = workload;
    this.tasks = tasks;
    traffic = DriverClient.Traffic.of(context);
    transport = PortTransport.open(context, workload.config(), this::receive);
    context.addSparkListener(deaths);
  }

  private synchronized void receive(Call call) {
    if (call.request() instanceof Leave && !isRetired(call.job())) {
      retireUpTo(call.job());
    }
    if (isRetired(call.job())) {
      call.reply(new Stop());
    } else {
      events.add(new Called(call));
    }
  }

  @Nullable Event poll(long millis) throws InterruptedException {
    return events.poll(millis, TimeUnit.MILLISECONDS);
  }

  boolean isRetired(int job) {
    return job <= retired;
  }

  synchronized void retire() {
    retireUpTo(current);
  }

  /**
   * Answers the queued requests now, because the aggregator may not read the queue for a long time.
   */
  private synchronized void retireUpTo(int job) {
    retired = Math.max(retired, job);
    for (Event event : events) {
      if (event instanceof Called called
          && isRetired(called.call().job())
          && events.remove(event)) {
        called.call().reply(new Stop());
      }
    }
  }

  /** Whether a new job is needed. Throws, once, if the last one failed or was cancelled. */
  boolean needsStart() throws InterruptedException {
    if (!running.isEmpty() && running.get(running.size() - 1).isDone()) {
      retire();
      try {
        running.remove(running.size() - 1).get();
      } catch (ExecutionException | CancellationException e) {
        throw Failures.ofJob("the workers' job", Objects.requireNonNullElse(e.getCause(), e));
      }
    }
    return isRetired(current);
  }

  /** Whether executors open ports for one another. */
  boolean mayHavePeers() {
    return transport instanceof PortTransport
        && workload.config().peers()
        && tasks >= PeerChoice.FEWEST;
  }

  /** In local mode, a fit with fewer shards than slots computes on the other slots' cores too. */
  private int slotsOfAWorker() {
    Workload.Steps steps = workload.steps();
    FitConfig config = workload.config();
    return config.sharesMemory() && steps != null && tasks >= steps.gradient().lanes().shards()
        ? Math.max(1, config.taskSlots() / tasks)
        : 1;
  }

  void start() {
    running.removeIf(Future::isDone);
    Worker.Setup setup =
        new Worker.Setup(
            transport.address(), ++current, mayHavePeers(), slotsOfAWorker(), workload, traffic);
    AnyShardRdd.Work<Void> work =
        (task, openShard) -> {
          Worker.run(setup, task, openShard);
          return List.of();
        };
    try (JobLabel ignored =
        new JobLabel(
            context,
            "Kindling: "
                + (workload.steps() == null ? "evaluate" : "train")
                + " with "
                + tasks
                + " resident workers")) {
      running.add(AnyShardRdd.of(shards, tasks, work).foreachAsync(nothing -> {}));
    }
  }

  /** Call {@link #retire} first. */
  @Override
  public void close() {
    try (transport) {
      long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(GRACE_MILLIS);
      running.forEach(job -> Failures.cleanUp(() -> finish(job, deadline)));
      Failures.cleanUp(() -> context.removeSparkListener(deaths));
    }
  }

  private static void finish(JavaFutureAction<Void> job, long deadline) {
    try {
      job.get(Math.max(0, deadline - System.nanoTime()), TimeUnit.NANOSECONDS);
    } catch (TimeoutException e) {
      job.cancel(true);
    } catch (InterruptedException e) {
      job.cancel(true);
      Thread.currentThread().interrupt();
    } catch (ExecutionException | CancellationException e) {
      // The fit has already thrown this, or had all its steps before it happened.
    }
  }
}
