package kindling.spark.tensor.internal;

import kindling.backend.cpu.Threads;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;

/** Holds a task's kernels to its share of the executor, which is {@code spark.task.cpus}. */
public final class TaskThreads {
  private TaskThreads() {}

  /** Limits the calling task until it ends, and so also whatever it does with the blocks later. */
  @SuppressWarnings("deprecation") // Spark before 4.3 has nothing in place of cpus().
  public static void limit() {
    TaskContext task = TaskContext.get();
    Threads.limitUntilUndone(task.cpus())
        .ifPresent(
            undo -> task.addTaskCompletionListener((TaskCompletionListener) ended -> undo.run()));
  }
}
