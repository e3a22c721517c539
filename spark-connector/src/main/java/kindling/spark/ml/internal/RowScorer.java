package kindling.spark.ml.internal;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import kindling.Device;
import kindling.backend.Scope;
import kindling.backend.cpu.Threads;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.spark.tensor.internal.TaskDevice;
import kindling.tensor.Tensor;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/**
 * Scores the rows that it is given in batches, and gives one result for each, in order. For one
 * task.
 */
final class RowScorer {
  /** Of inputs as tensors, which for sparse vectors is far more than their rows take. */
  private static final long BATCH_BYTES = 16 << 20;

  private final SharedNetwork network;
  private final Device requested;
  private final Inputs inputs;
  private final boolean wide;
  private List<@Nullable ArrayData> results = new ArrayList<>();

  /** The places in the results of the rows that are held. */
  private final List<Integer> pending = new ArrayList<>();

  RowScorer(SharedNetwork network, Device requested, StructField argument, boolean wide) {
    this.network = network;
    this.requested = requested;
    this.wide = wide;
    inputs = Inputs.of(network.onHost, argument);
  }

  /** Throws if the network cannot take such a column. */
  static void check(Network network, StructField argument) {
    Inputs unused = Inputs.of(network, argument);
  }

  /** Adds one result, even if it throws: those of the rows that failed stay null. */
  void add(InternalRow row, int ordinal) {
    results.add(null);
    if (!inputs.isNull(row, ordinal)) {
      while (inputs.bytes() > BATCH_BYTES || !inputs.add(row, ordinal)) {
        score();
      }
      pending.add(results.size() - 1);
    }
  }

  /** Scores the rows that are held. If it throws, their results stay null. */
  void flush() {
    if (!pending.isEmpty()) {
      score();
    }
  }

  /** The results since the last call, after a {@link #flush}. */
  List<@Nullable ArrayData> take() {
    List<@Nullable ArrayData> taken = results;
    results = new ArrayList<>();
    return taken;
  }

  @SuppressWarnings("deprecation") // Spark before 4.3 has nothing in place of cpus().
  private void score() {
    // Spark evaluates a query over constants on the driver, outside any task.
    TaskContext task = TaskContext.get();
    try (Scope ignored = Scope.open()) {
      NamedTensors batch = inputs.take();
      Network here = network.on(task == null ? Device.CPU : TaskDevice.of(requested, task));
      Tensor output = Threads.limitedTo(task == null ? 1 : task.cpus(), () -> here.predict(batch));
      int width = Math.toIntExact(output.numel() / pending.size());
      double[] doubles = wide ? output.toDoubleArray() : new double[0];
      float[] floats = wide ? new float[0] : output.toFloatArray();
      for (int row = 0, at = 0; row < pending.size(); row++, at += width) {
        results.set(
            pending.get(row),
            wide
                ? UnsafeArrayData.fromPrimitiveArray(Arrays.copyOfRange(doubles, at, at + width))
                : UnsafeArrayData.fromPrimitiveArray(Arrays.copyOfRange(floats, at, at + width)));
      }
    } finally {
      pending.clear();
    }
  }
}
