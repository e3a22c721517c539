package kindling.spark.train;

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
import kindling.spark.train.Exchange.Request;
import kindling.spark.train.Message.Kind;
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
   * How long tasks get to end by themselves, which Spark does not log as it does a cancellation.
   */
  private static final long GRACE_MILLIS = 2000;

  private final JavaRDD<byte[]> shards;
  private final SparkContext context;
  private final Workload workload;
  private final DriverLink.Traffic traffic;
  private final int tasks;
  private final BlockingQueue<Request> requests = new LinkedBlockingQueue<>();
  private final List<JavaFutureAction<Void>> running = new ArrayList<>();
  private final Exchange exchange;
  private final SparkListener deaths =
      new SparkListener() {
        @Override
        public void onTaskEnd(SparkListenerTaskEnd end) {
          if (!end.taskInfo().successful()) {
            requests.add(
                new Request(
                    end.taskInfo().taskId(), 0, false, Message.of(Kind.LOST), answer -> {}));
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
    traffic = DriverLink.Traffic.of(context);
    exchange = SocketExchange.open(context, workload.settings(), this::receive);
    context.addSparkListener(deaths);
  }

  private synchronized void receive(Request request) {
    if (request.message().kind == Kind.LEAVE && !isRetired(request.job())) {
      retireUpTo(request.job());
    }
    if (isRetired(request.job())) {
      request.answer(Kind.STOP);
    } else {
      requests.add(request);
    }
  }

  @Nullable Request poll(long millis) throws InterruptedException {
    return requests.poll(millis, TimeUnit.MILLISECONDS);
  }

  boolean isRetired(int job) {
    return job <= retired;
  }

  synchronized void retire() {
    retireUpTo(current);
  }

  /** Requests in the queue are answered now, because the driver may not look at it for long. */
  private synchronized void retireUpTo(int job) {
    retired = Math.max(retired, job);
    for (Request request : requests) {
      if (request.message().kind != Kind.LOST
          && isRetired(request.job())
          && requests.remove(request)) {
        request.answer(Kind.STOP);
      }
    }
  }

  /** Whether a new job is needed. Throws, once, if the last one failed or was cancelled. */
  boolean hasEnded() throws InterruptedException {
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

  void start() {
    running.removeIf(Future::isDone);
    Worker.Brief brief = new Worker.Brief(exchange.address(), ++current, workload, traffic);
    AnyShardRdd.Work<Void> work =
        (task, openShard) -> {
          Worker.run(brief, task, openShard);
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
    try (exchange) {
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
