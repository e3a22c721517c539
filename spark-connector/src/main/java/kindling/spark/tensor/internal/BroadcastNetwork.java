package kindling.spark.tensor.internal;

import com.esotericsoftware.kryo.DefaultSerializer;
import com.esotericsoftware.kryo.serializers.JavaSerializer;
import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import kindling.Device;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.tensor.Tensor;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.jspecify.annotations.Nullable;

/**
 * A network that Spark tasks score with. Its weights go to each executor once, and from there to
 * each GPU once. A task computes on its {@link TaskDevice}, within its {@link TaskThreads}.
 */
public final class BroadcastNetwork implements Serializable {
  private static final long serialVersionUID = 1;

  /**
   * The broadcast value, which an executor's tasks share. The copies on GPUs are freed when Spark
   * has dropped the value and it is garbage collected.
   */
  @DefaultSerializer(JavaSerializer.class)
  public static final class Copies implements Serializable {
    private static final long serialVersionUID = 1;

    private final Network onHost;
    private transient @Nullable Map<Device, Network> onGpus;

    private Copies(Network onHost) {
      this.onHost = onHost;
    }

    private synchronized Network on(Device device) {
      if (onGpus == null) {
        onGpus = new HashMap<>();
      }
      return device.isCuda() ? onGpus.computeIfAbsent(device, onHost::to) : onHost;
    }
  }

  private final Broadcast<Copies> broadcast;
  private final Device requested;

  /** Held so that a task keeps its weights even if Spark evicts the broadcast. */
  private transient volatile @Nullable Copies fetched;

  /**
   * @param onHost a network on the CPU. It is not copied, so it must not change afterwards.
   * @param requested where tasks should compute
   */
  public BroadcastNetwork(SparkContext context, Network onHost, Device requested) {
    broadcast = JavaSparkContext.fromSparkContext(context).broadcast(new Copies(onHost));
    this.requested = requested;
  }

  public Network onHost() {
    return copies().onHost;
  }

  /** As {@link Network#predict(Tensor)}, on the calling task's device and threads. */
  public Tensor predict(Tensor features) {
    Network network = onTaskDevice();
    return TaskThreads.limited(() -> network.predict(features));
  }

  /** As {@link Network#predict(NamedTensors)}, on the calling task's device and threads. */
  public Tensor predict(NamedTensors inputs) {
    Network network = onTaskDevice();
    return TaskThreads.limited(() -> network.predict(inputs));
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
    return copies().on(task == null ? Device.CPU : TaskDevice.of(requested, task));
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
