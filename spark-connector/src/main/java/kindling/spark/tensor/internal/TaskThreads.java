package kindling.spark.tensor.internal;

import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import kindling.backend.cpu.WarmUp;
import kindling.backend.cpu.threads.Threads;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;

/**
 * The threads on which a task's kernels run. Its share of the executor is {@code spark.task.cpus}.
 */
public final class TaskThreads {
  private TaskThreads() {}

  /** Has the JIT compile the commonest kernels on a spare thread, once in a JVM. */
  public static void warmUp() {
    WarmUp.begin();
  }

  /** Works on other threads' kernels until {@code done}, for at most {@code nanos}. */
  public static void lendUntil(BooleanSupplier done, long nanos) {
    Threads.lendUntil(done, nanos);
  }

  /** Runs each part once, on any of the calling task's threads. */
  public static void forEach(int parts, IntConsumer part) {
    Threads.forEach(parts, part);
  }

  /** Runs work within the calling task's limit, or on one thread outside a task. */
  @SuppressWarnings("deprecation") // Spark before 4.3 has nothing in place of cpus().
  static <T> T limited(Supplier<T> work) {
    TaskContext task = TaskContext.get();
    return Threads.limitedTo(task == null ? 1 : task.cpus(), work);
  }

  /** Limits the calling task until it ends, and so also whatever it does with the blocks later. */
  public static void limit() {
    limit(1);
  }

  /** The same, with the cores of so many task slots. */
  @SuppressWarnings("deprecation") // Spark before 4.3 has nothing in place of cpus().
  public static void limit(int slots) {
    TaskContext task = TaskContext.get();
    Threads.limitUntilUndone(slots * task.cpus())
        .ifPresent(
            undo -> task.addTaskCompletionListener((TaskCompletionListener) ended -> undo.run()));
  }
}
