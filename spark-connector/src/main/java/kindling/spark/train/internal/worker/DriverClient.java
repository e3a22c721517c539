package kindling.spark.train.internal.worker;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.Serializable;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import kindling.DeviceLostException;
import kindling.KindlingException;
import kindling.spark.train.internal.jobs.Failures;
import kindling.spark.train.internal.jobs.FitConfig;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.WorkerRequest;
import kindling.spark.train.internal.protocol.WorkerRequest.PushMeasures;
import kindling.spark.train.internal.protocol.WorkerRequest.ReportError;
import kindling.spark.train.internal.transport.Transport;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.util.LongAccumulator;
import org.jspecify.annotations.Nullable;

/** A worker's connection to the driver, with waits that end when the task is killed. */
public final class DriverClient {
  private static final long POLL_MILLIS = 100;

  /** The bytes of tensors that a fit's workers exchange with the driver, for Spark's UI. */
  public record Traffic(LongAccumulator received, LongAccumulator sent) implements Serializable {
    public static final String RECEIVED = "Kindling: bytes from the driver";
    public static final String SENT = "Kindling: bytes to the driver";

    public static Traffic of(SparkContext context) {
      return new Traffic(context.longAccumulator(RECEIVED), context.longAccumulator(SENT));
    }
  }

  final Transport.Connection connection;
  private final TaskContext task;
  private final Traffic traffic;
  private final Duration limit;
  private volatile @Nullable Throwable failure;

  DriverClient(
      Transport.Connection connection, TaskContext task, Traffic traffic, FitConfig config) {
    this.connection = connection;
    this.task = task;
    this.traffic = traffic;
    limit = config.timeout().multipliedBy(2);
  }

  /** Notes that the connection has failed, which also ends a wait for peers. */
  void lose(Throwable cause) {
    failure = cause;
  }

  /** Throws if the task has been killed, or the connection is lost. */
  void requireAlive() {
    task.killTaskIfInterrupted();
    Throwable cause = failure;
    if (cause != null) {
      throw lost(cause);
    }
  }

  private static KindlingException lost(@Nullable Throwable cause) {
    return new KindlingException("a worker lost its connection to the driver", cause);
  }

  CompletableFuture<DriverReply> send(WorkerRequest request) {
    if (request instanceof PushMeasures push) {
      traffic.sent().add((long) Double.BYTES * push.values().length);
    }
    CompletableFuture<DriverReply> reply = new CompletableFuture<>();
    connection.ask(
        request, answer -> reply.complete(lasting(answer)), reply::completeExceptionally);
    return reply;
  }

  /** The network's buffer is used again once the reply has been taken. */
  private static DriverReply lasting(DriverReply reply) {
    return reply instanceof DriverReply.Rows rows
        ? new DriverReply.Rows(rows.count(), new Payload.Shared(rows.values().tensors()))
        : reply;
  }

  @CanIgnoreReturnValue
  DriverReply ask(WorkerRequest request) {
    return await(send(request));
  }

  /**
   * Sends an error to the fit's caller. Spark is not told, since another try would fail the same
   * way.
   */
  void report(long attempt, Throwable error) {
    task.killTaskIfInterrupted();
    ask(new ReportError(attempt, Failures.pack(error)));
  }

  /**
   * Tells the driver that this worker's GPU is lost. The task must then fail with the result, so
   * that its executor is replaced.
   */
  DeviceLostException reportLoss(long attempt, DeviceLostException loss) {
    try {
      report(attempt, loss);
    } catch (RuntimeException e) {
      loss.addSuppressed(e);
    }
    return loss;
  }

  @CanIgnoreReturnValue
  <T> T await(CompletableFuture<T> answer) {
    T message = await(answer, limit);
    if (message == null) {
      throw Failures.timedOut("a worker has had no answer from the driver", limit);
    }
    return message;
  }

  <T> @Nullable T await(CompletableFuture<T> answer, Duration patience) {
    for (long left = patience.toMillis(); left > 0; left -= POLL_MILLIS) {
      try {
        return answer.get(Math.min(left, POLL_MILLIS), TimeUnit.MILLISECONDS);
      } catch (TimeoutException e) {
        requireAlive();
      } catch (InterruptedException e) {
        task.killTaskIfInterrupted();
        throw Failures.interrupted(e);
      } catch (ExecutionException e) {
        throw lost(e.getCause());
      }
    }
    return null;
  }
}
