package kindling.spark.tensor.internal;

import com.esotericsoftware.kryo.DefaultSerializer;
import com.esotericsoftware.kryo.serializers.JavaSerializer;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import kindling.Device;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.tensor.Tensor;
import kindling.tensor.internal.FixedWeights;
import kindling.tensor.internal.TensorMemory;
import kindling.train.internal.ExclusiveCards;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * A network that Spark tasks score with. Its weights go to each executor once. A task computes on
 * its {@link TaskDevice}, within its {@link TaskThreads}.
 */
public final class BroadcastNetwork implements Serializable {
  private static final long serialVersionUID = 1;

  /** Who has a copy of the weights on a GPU, and for how long. */
  public enum GpuCopy {
    /** Each task uploads its own, which is freed when the task ends. */
    PER_TASK,
    /**
     * An executor's tasks share one, which stays until the broadcast is garbage collected. This
     * suits many short tasks, such as those of a stream. On a card in exclusive mode, where such a
     * copy would lock other processes out, it means {@link #PER_TASK}.
     */
    PER_EXECUTOR
  }

  /** The broadcast value, which an executor's tasks share. */
  @DefaultSerializer(JavaSerializer.class)
  public static final class Copies implements Serializable {
    private static final long serialVersionUID = 1;

    private final Network onHost;
    private transient @Nullable Map<Device, Network> onGpus;

    private transient @Nullable FixedWeights packed;

    private Copies(Network onHost) {
      this.onHost = onHost;
    }

    private synchronized FixedWeights packed() {
      if (packed == null) {
        packed = FixedWeights.lasting(NetworkAccess.NETWORKS.values(onHost));
      }
      return packed;
    }

    private synchronized Network on(Device gpu) {
      if (onGpus == null) {
        onGpus = new HashMap<>();
      }
      return onGpus.computeIfAbsent(gpu, onHost::to);
    }
  }

  private final Broadcast<Copies> broadcast;
  private final Device requested;
  private final GpuCopy gpuCopy;

  /** Held so that a task keeps its weights even if Spark evicts the broadcast. */
  private transient volatile @Nullable Copies fetched;

  /** For {@link GpuCopy#PER_TASK}. Spark deserializes this object anew for each task. */
  private transient @Nullable Network taskCopy;

  /**
   * @param onHost a network on the CPU. It is not copied, so it must not change afterwards.
   * @param requested where tasks should compute
   */
  public BroadcastNetwork(SparkContext context, Network onHost, Device requested, GpuCopy gpuCopy) {
    broadcast = JavaSparkContext.fromSparkContext(context).broadcast(new Copies(onHost));
    this.requested = requested;
    this.gpuCopy = gpuCopy;
  }

  public Network onHost() {
    return copies().onHost;
  }

  /** As {@link Network#predict(Tensor)}, on the calling task's device and threads. */
  public Tensor predict(Tensor features) {
    return compute(network -> network.predict(features));
  }

  /** Some of {@link Network#predictAll}'s outputs, on the calling task's device and threads. */
  public NamedTensors predict(NamedTensors inputs, List<String> outputs) {
    return compute(network -> NetworkAccess.NETWORKS.predict(network, inputs, outputs));
  }

  /** Any work with the network, on the calling task's device and threads. */
  public <T> T compute(Function<Network, T> work) {
    Network network = onTaskDevice();
    return copies().packed().during(() -> TaskThreads.limited(() -> work.apply(network)));
  }

  /**
   * Removes the weights from the executors now. Otherwise Spark does when nothing refers to them.
   */
  public void destroy() {
    broadcast.destroy();
  }

  private Network onTaskDevice() {
    // Spark evaluates a query over constants on the driver, outside any task.
    TaskContext task = TaskContext.get();
    if (task == null || !requested.isCuda()) {
      return onHost();
    }
    Device gpu = TaskDevice.of(requested, task);
    return gpuCopy == GpuCopy.PER_EXECUTOR && !ExclusiveCards.isExclusive(gpu)
        ? copies().on(gpu)
        : taskCopy(gpu, task);
  }

  private Network taskCopy(Device gpu, TaskContext task) {
    if (taskCopy == null) {
      taskCopy = onHost().to(gpu);
      List<Tensor> weights = NetworkAccess.NETWORKS.values(taskCopy);
      task.addTaskCompletionListener(
          (TaskCompletionListener) ended -> weights.forEach(TensorMemory::release));
    }
    return taskCopy;
  }

  private Copies copies() {
    Copies copies = fetched;
    if (copies == null) {
      copies = broadcast.value();
      fetched = copies;
    }
    return copies;
  }
}
