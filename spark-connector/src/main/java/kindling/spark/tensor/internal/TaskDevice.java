package kindling.spark.tensor.internal;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import kindling.Device;
import kindling.DeviceException;
import kindling.backend.cuda.Card;
import kindling.backend.cuda.Cuda;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.resource.ResourceInformation;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The device on which a task computes. A request for a GPU gets the one that Spark assigned to the
 * task, whose address is an index into the executor's visible devices, or else the one asked for.
 * It never gets the CPU, and a request for the CPU never loads CUDA.
 */
public final class TaskDevice {
  private static final Logger LOG = LoggerFactory.getLogger(TaskDevice.class);
  private static final AtomicBoolean HINTED = new AtomicBoolean();

  private TaskDevice() {}

  /**
   * The device of a running task. {@link GpuTasks} looks after a GPU when the task ends.
   *
   * @throws DeviceException if this executor has no such GPU
   */
  @CanIgnoreReturnValue
  public static Device of(Device requested, TaskContext task) {
    if (!requested.isCuda()) {
      return requested;
    }
    ResourceInformation gpus = task.resourcesJMap().get("gpu");
    try {
      Device gpu = choose(requested, gpus == null ? List.of() : List.of(gpus.addresses()));
      GpuTasks.register(task, gpu);
      return gpu;
    } catch (DeviceException e) {
      SparkEnv env = SparkEnv.get();
      if (env.executorId().equals("driver")) {
        throw e;
      }
      String host = env.blockManager().blockManagerId().host();
      throw new DeviceException(
          "executor " + env.executorId() + " on " + host + ": " + e.getMessage(), e);
    }
  }

  /** Tries the request in one task, so that a cluster with no GPU is refused before any work. */
  public static void check(Device requested, SparkContext context) {
    if (!requested.isCuda()) {
      return;
    }
    List<String> problems =
        JavaSparkContext.fromSparkContext(context)
            .parallelize(List.of(requested.index()), 1)
            .flatMap(index -> problems(Device.cuda(index)).iterator())
            .collect();
    if (!problems.isEmpty()) {
      throw new DeviceException(problems.get(0));
    }
  }

  /**
   * Whether a share of {@code reserve} of a GPU's memory would stay available beside these bytes.
   */
  public static boolean hasRoom(Device gpu, double bytes, double reserve) {
    long capacity =
        Cuda.cards().stream()
            .filter(card -> card.device().equals(gpu))
            .mapToLong(Card::bytes)
            .sum();
    return Cuda.backend(gpu.index()).availableBytes() - bytes >= reserve * capacity;
  }

  /** Gives the memory that this JVM has cached on a GPU back to its driver. */
  public static void returnCachedMemory(Device gpu) {
    Cuda.backend(gpu.index()).emptyCache();
  }

  /** Returned and not thrown, so that Spark neither retries nor wraps it. */
  private static List<String> problems(Device requested) {
    try {
      of(requested, TaskContext.get());
      return List.of();
    } catch (DeviceException e) {
      return List.of(String.valueOf(e.getMessage()));
    }
  }

  /** A task with several addresses uses the first. */
  static Device choose(Device requested, List<String> addresses) {
    List<Card> cards = Cuda.cards();
    int index =
        addresses.isEmpty() || cards.isEmpty() ? requested.index() : find(addresses.get(0), cards);
    Device device = Cuda.backend(index).device();
    if (addresses.isEmpty() && cards.size() > 1 && !HINTED.getAndSet(true)) {
      LOG.warn(
          "This executor has {} GPUs and Spark assigns none, so every task uses {}. To use them"
              + " all, run on a cluster manager with spark.executor.resource.gpu.amount,"
              + " spark.task.resource.gpu.amount and a discovery script such as find-gpus",
          cards.size(),
          device);
    }
    return device;
  }

  private static int find(String address, List<Card> cards) {
    for (Card card : cards) {
      if (address.equals(Integer.toString(card.index()))) {
        return card.index();
      }
    }
    throw new DeviceException(
        "Spark assigned the GPU address \""
            + address
            + "\", but the visible devices are "
            + cards.stream()
                .map(card -> card.index() + " (" + card.name() + ")")
                .collect(Collectors.joining(", "))
            + "; the discovery script must print indices into the visible devices, as find-gpus"
            + " does");
  }
}
