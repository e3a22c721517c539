package kindling.spark.python.internal;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import kindling.KindlingException;
import kindling.spark.ml.internal.FitJson;
import kindling.spark.tensor.DistributedTensor;
import kindling.train.Trainer;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;
import py4j.Py4JJavaException;
import py4j.reflection.MethodInvoker;
import py4j.reflection.ReflectionEngine;

/**
 * A method call that runs on a thread of its own while Python polls it. Python cannot be
 * interrupted safely inside a call of Py4J, and here it never waits long in one.
 *
 * <p>A fit's Python listeners run on the polling thread. The fit hands each event over, and pauses
 * until Python has called {@link #resume}.
 */
public final class BackgroundCall {
  private static final String DONE = "done";

  private sealed interface Reply {}

  private record Resume(boolean answer) implements Reply {}

  /** A call that a listener makes. It runs on the fit's thread, as a Java listener's would. */
  private record Nested(Runnable work) implements Reply {}

  private final SparkContext context;
  private final String tag = "kindling-" + UUID.randomUUID();
  private final BlockingQueue<String> events = new LinkedBlockingQueue<>();
  private final BlockingQueue<Reply> replies = new LinkedBlockingQueue<>();
  private final CompletableFuture<@Nullable Object> result = new CompletableFuture<>();
  private volatile @Nullable String status;
  private volatile @Nullable DistributedTensor loss;
  private @Nullable Thread thread;
  private boolean cancelled;

  public BackgroundCall(SparkContext context) {
    this.context = context;
  }

  /** The trainer with listeners that report to this call: its progress, and the chosen events. */
  public Trainer listeningTo(Trainer trainer, boolean steps, boolean validations, boolean stops) {
    Trainer reporting = FitJson.reporting(trainer, json -> status = json);
    if (steps) {
      reporting = reporting.onStep(step -> ask("step " + FitJson.of(step)));
    }
    if (validations) {
      reporting = reporting.onValidation(result -> ask("validation " + FitJson.of(result)));
    }
    return stops ? reporting.stopWhen(step -> ask("stop " + FitJson.of(step))) : reporting;
  }

  /** A loss that Python builds on each "loss" event, and gives to {@link #setLoss}. */
  public Supplier<DistributedTensor> loss() {
    return () -> {
      ask("loss {}");
      return Objects.requireNonNull(loss);
    };
  }

  public void setLoss(DistributedTensor value) {
    loss = value;
  }

  /**
   * Begins the call, with Py4J's own choice among overloads. A new thread inherits the caller's job
   * group, active session and class loader.
   *
   * @param target an object, or the class of a static method
   * @param paused the call whose listener makes this one, if any
   */
  public void start(
      Object target, String method, List<Object> arguments, @Nullable BackgroundCall paused) {
    Runnable work = () -> run(target, method, arguments.toArray());
    if (paused != null) {
      paused.replies.add(new Nested(work));
    } else {
      Thread own = new Thread(work, "kindling-python-" + method);
      own.setDaemon(true);
      own.start();
    }
  }

  private void run(Object target, String method, Object[] arguments) {
    try {
      enter();
      ReflectionEngine engine = new ReflectionEngine();
      MethodInvoker invoker =
          target instanceof Class<?> type
              ? engine.getMethod(type.getName(), method, arguments)
              : engine.getMethod(target, method, arguments);
      result.complete(engine.invoke(target, invoker, arguments));
    } catch (Py4JJavaException e) {
      result.completeExceptionally(explained(e.getCause() == null ? e : e.getCause()));
    } catch (RuntimeException | Error e) {
      result.completeExceptionally(e);
    } finally {
      leave();
      events.add(DONE);
    }
  }

  private static Throwable explained(Throwable failure) {
    return failure instanceof OutOfMemoryError
        ? new KindlingException(
            "the driver ran out of memory in a heap of "
                + (Runtime.getRuntime().maxMemory() >> 20)
                + " MiB; start Spark with more spark.driver.memory",
            failure)
        : failure;
  }

  private synchronized void enter() {
    if (cancelled) {
      throw new KindlingException("the call was interrupted");
    }
    thread = Thread.currentThread();
    context.addJobTag(tag);
  }

  private synchronized void leave() {
    thread = null;
    context.removeJobTag(tag);
    if (cancelled) {
      // An interrupt ends the wait for a job, but not the job.
      Thread.interrupted();
      if (!context.isStopped()) {
        context.cancelJobsWithTag(tag);
      }
    }
  }

  @CanIgnoreReturnValue
  private boolean ask(String event) {
    events.add(event);
    try {
      while (true) {
        Reply reply = replies.take();
        if (reply instanceof Resume resume) {
          return resume.answer();
        }
        ((Nested) reply).work().run();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new KindlingException("the fit was interrupted", e);
    }
  }

  /** The next event as its kind, a space and JSON; or "done"; or null if none comes in time. */
  public @Nullable String poll(long millis) throws InterruptedException {
    return events.poll(millis, TimeUnit.MILLISECONDS);
  }

  /** Lets the fit go on after an event. The answer counts where it asked whether to stop. */
  public void resume(boolean answer) {
    replies.add(new Resume(answer));
  }

  /** The fit's latest progress as JSON, or null before its first step. */
  public @Nullable String status() {
    return status;
  }

  public synchronized void cancel() {
    cancelled = true;
    if (thread != null) {
      thread.interrupt();
    }
  }

  /** After "done": what the method returned, or else its own exception. */
  public @Nullable Object result() throws Throwable {
    Throwable failure = result.handle((value, error) -> error).join();
    if (failure != null) {
      throw failure;
    }
    return result.join();
  }
}
