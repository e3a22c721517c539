package kindling.nn.internal.serving;

import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import kindling.Device;
import kindling.nn.BatchingScorer;
import kindling.nn.NamedTensors;
import kindling.tensor.Tensor;

/** Some rows that wait for a {@link BatchingScorer}. */
public final class ScoringRequest {
  /**
   * A copy of the inputs, on the CPU, so that the batch's output is read back before it is divided.
   * A GPU reports a bad id only when a result is read, and would otherwise fail every request of
   * the batch.
   */
  public final NamedTensors inputs;

  public final Device caller;

  /** The names, dtypes and shapes of a row. Requests can share a batch if theirs are equal. */
  final Map<String, String> form = new TreeMap<>();

  final long arrival = System.nanoTime();
  public final CompletableFuture<Tensor> answer = new CompletableFuture<>();

  public ScoringRequest(NamedTensors given, Device caller) {
    this.caller = caller;
    this.inputs =
        given.map(
            x ->
                (x.device().equals(Device.CPU) ? x.detach().copy() : x.detach().to(Device.CPU))
                    .keep());
    inputs
        .asMap()
        .forEach(
            (name, x) ->
                form.put(
                    name, x.dtype() + Arrays.toString(Arrays.copyOfRange(x.shape(), 1, x.dim()))));
  }

  /** How many rows it counts for in the queue and in a batch: at least one, even if it is empty. */
  long size() {
    return Math.max(1, inputs.rows());
  }
}
