package kindling.spark.cli;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.List;
import kindling.Device;
import kindling.backend.cpu.Threads;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.spark.tensor.internal.TaskDevice;
import kindling.tensor.Tensor;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;

/** Computes outputs within a task, on that task's device. */
final class Scorer {
  private final TaskContext task = TaskContext.get();
  private final Network network;

  /** On a GPU the weights go up once, and are freed when the task ends. */
  Scorer(Network trained, Device requested) {
    Device device = TaskDevice.of(requested, task);
    network = device.isCuda() ? trained.to(device) : trained;
    if (device.isCuda()) {
      List<Tensor> weights = NetworkAccess.NETWORKS.values(network);
      TaskCompletionListener release =
          ended -> weights.forEach(weight -> TENSORS.data(weight).storage().release());
      task.addTaskCompletionListener(release);
    }
  }

  /** The output, on the host, for features that stand row after row. */
  @SuppressWarnings("deprecation") // Older Sparks have only cpus().
  Tensor score(double[] features, int rows) {
    Tensor input = Tensor.of(features).reshape(rows, -1);
    return Threads.limitedTo(task.cpus(), () -> network.predict(input)).reshape(rows, -1);
  }
}
