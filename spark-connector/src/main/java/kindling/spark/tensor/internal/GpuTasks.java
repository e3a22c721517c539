package kindling.spark.tensor.internal;

import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import kindling.Device;
import kindling.DeviceLostException;
import kindling.KindlingException;
import kindling.train.internal.ExclusiveCards;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.executor.CoarseGrainedExecutorBackend;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.util.TaskFailureListener;
import org.jspecify.annotations.Nullable;

/**
 * The running tasks that use a GPU, and what happens when one of them ends. If it failed because
 * the GPU is lost, its executor exits, and Spark starts another. If it was the last task on a card
 * in exclusive mode, the card is given up.
 */
public final class GpuTasks {
  private static final int MAX_CAUSES = 32;
  private static final Set<Use> RUNNING = ConcurrentHashMap.newKeySet();

  private record Use(TaskContext task, Device gpu) {}

  private GpuTasks() {}

  /** A task may call this any number of times. */
  static void register(TaskContext task, Device gpu) {
    Use use = new Use(task, gpu);
    if (RUNNING.add(use)) {
      task.addTaskFailureListener(
          (TaskFailureListener)
              (failed, error) -> lossAfter(error, gpu).ifPresent(GpuTasks::exitExecutor));
      // Spark calls the last listener first, so those that free the task's tensors go before this.
      task.addTaskCompletionListener((TaskCompletionListener) ended -> end(use));
    }
  }

  /**
   * The loss of the GPU, if that is what an error comes from or has hidden. It also clears this
   * thread's pending fault, which would otherwise reach the next task that Spark runs on it.
   */
  public static Optional<DeviceLostException> lossAfter(Throwable error, Device gpu) {
    DeviceLostException loss = lossAmongCauses(error);
    if (loss == null) {
      try {
        gpu.synchronize();
      } catch (KindlingException e) {
        loss = lossAmongCauses(e);
      }
    }
    return Optional.ofNullable(loss);
  }

  private static @Nullable DeviceLostException lossAmongCauses(Throwable error) {
    Throwable cause = error;
    for (int depth = 0; cause != null && depth < MAX_CAUSES; depth++, cause = cause.getCause()) {
      if (cause instanceof DeviceLostException loss) {
        return loss;
      }
    }
    return null;
  }

  private static void end(Use use) {
    RUNNING.remove(use);
    if (RUNNING.stream().noneMatch(other -> other.gpu().equals(use.gpu()))) {
      try {
        ExclusiveCards.release(use.gpu());
      } catch (DeviceLostException loss) {
        // Not thrown, since it would take the place of the task's own error.
        exitExecutor(loss);
      }
    }
  }

  /**
   * Only a new process can use the GPU again. The driver gets the reason, and gives this executor
   * no more tasks. Local mode has another kind of backend, so the driver's JVM never exits.
   */
  private static void exitExecutor(DeviceLostException loss) {
    SparkEnv env = SparkEnv.get();
    if (env != null
        && env.executorBackend().isDefined()
        && env.executorBackend().get() instanceof CoarseGrainedExecutorBackend backend) {
      backend.exitExecutor(1, "its GPU was lost: " + loss.getMessage(), loss, true);
    }
  }
}
