package kindling.nn.internal.graph;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import kindling.Device;
import kindling.ShapeException;
import kindling.backend.Scope;
import kindling.nn.NamedTensors;
import kindling.nn.internal.Plan;
import kindling.tensor.Tensor;
import kindling.tensor.internal.FixedWeights;
import org.jspecify.annotations.Nullable;

/**
 * Scores rows a few at a time, so that memory does not grow with the input. A pass that would
 * allocate more than its budget is aborted, and tried again with half the rows.
 *
 * @param wanted the names of the outputs to give
 */
public record BoundedScorer(NetworkGraph graph, List<Tensor> values, List<String> wanted) {
  private static final long MOST_ROWS = 1024;
  private static final long FEWEST_ROWS = 8;

  /** How many input elements a pass takes at the first try. */
  private static final long CPU_ELEMENTS = 1 << 20;

  private static final long GPU_ELEMENTS = 1 << 23;

  /** What a pass may allocate for its rows. It keeps all intermediate results until it ends. */
  private static final long CPU_BYTES = 64L << 20;

  private static final long GPU_BYTES = 1L << 30;

  public Map<String, Tensor> predict(NamedTensors inputs, long mostRows, Device destination) {
    long rows = Math.min(mostRows, firstTry(inputs));
    Supplier<Map<String, Tensor>> passes = () -> inPieces(inputs, rows, 0, destination);
    return graph.rowLimits().fitting(inputs, device(), rows) < inputs.rows()
        ? FixedWeights.brief(values).during(passes)
        : passes.get();
  }

  /**
   * The outputs for a batch of an evaluation, on the network's device, within the caller's scope.
   */
  Map<String, Tensor> evaluate(NamedTensors batch, long firstLane) {
    Scope scope = Scope.current();
    long rows = batch.rows();
    Map<String, Tensor> whole =
        scope != null && graph.rowLimits().fitting(batch, device(), rows) == rows
            ? pass(scope, batch, firstLane, null)
            : null;
    return whole != null ? whole : inPieces(batch, rows, firstLane, device());
  }

  /** Shows each layer's output for the rows of the first pass. */
  public void observe(NamedTensors inputs, BiConsumer<LayerNode, Tensor> observer) {
    long count = graph.rowLimits().fitting(inputs, device(), firstTry(inputs));
    for (; ; count = RowLimits.halved(count)) {
      try (Scope scope = Scope.open()) {
        if (pass(scope, inputs.narrow(0, count), 0, observer) != null) {
          return;
        }
      }
    }
  }

  private Map<String, Tensor> inPieces(
      NamedTensors inputs, long firstTry, long firstLane, Device destination) {
    long rows = inputs.rows();
    long rowsToAPass = graph.rowLimits().fitting(inputs, device(), firstTry);
    Map<String, Tensor> outputs = new LinkedHashMap<>();
    long start = 0;
    while (outputs.isEmpty() || start < rows) {
      long count = Math.min(rowsToAPass, rows - start);
      try (Scope scope = Scope.open()) {
        Map<String, Tensor> piece =
            pass(scope, inputs.narrow(start, count), firstLane + start, null);
        if (piece == null) {
          rowsToAPass = RowLimits.halved(count);
          continue;
        }
        for (Map.Entry<String, Tensor> each : piece.entrySet()) {
          Tensor output = each.getValue();
          requireRows(output, count);
          long[] shape = output.shape();
          shape[0] = rows;
          outputs
              .computeIfAbsent(
                  each.getKey(),
                  unused -> Tensor.on(destination, output.dtype()).zeros(shape).keep())
              .narrow(0, start, count)
              .copyInPlace(output.to(destination));
        }
      }
      start += count;
    }
    return outputs;
  }

  /** Runs one pass, or returns null if it exceeds the budget. A single row has no budget. */
  private @Nullable Map<String, Tensor> pass(
      Scope scope,
      NamedTensors rows,
      long firstLane,
      @Nullable BiConsumer<LayerNode, Tensor> observer) {
    Plan.Mode mode = new Plan.Mode(false, 0, firstLane);
    Plan.Result result =
        scope.within(
            rows.rows() > 1 ? budget() : Long.MAX_VALUE,
            () -> graph.forward(values, rows, mode, observer));
    if (result == null) {
      graph.rowLimits().recordTooMany(rows, device());
      return null;
    }
    Map<String, Tensor> outputs = new LinkedHashMap<>();
    wanted.forEach(name -> outputs.put(name, requireNonNull(result.outputs().get(name))));
    return outputs;
  }

  private static void requireRows(Tensor output, long count) {
    if (output.dim() == 0 || output.size(0) != count) {
      throw new ShapeException(
          "predict: the network gave "
              + Arrays.toString(output.shape())
              + " for "
              + count
              + " rows; the first dimension must count the rows");
    }
  }

  /**
   * The bytes that a pass may allocate. It includes the size of the weights, because kernels may
   * copy them however few the rows are.
   */
  private long budget() {
    double weights = graph.weightCount() * Math.max(Float.BYTES, graph.dtype().bytes());
    return (device().isCuda() ? GPU_BYTES : CPU_BYTES) + (long) weights;
  }

  private long firstTry(NamedTensors inputs) {
    long elements = inputs.asMap().values().stream().mapToLong(Tensor::numel).sum();
    long perRow = Math.max(1, elements / Math.max(1, inputs.rows()));
    long fitting = (device().isCuda() ? GPU_ELEMENTS : CPU_ELEMENTS) / perRow;
    return Math.min(inputs.rows(), Math.max(FEWEST_ROWS, Math.min(MOST_ROWS, fitting)));
  }

  private Device device() {
    return values.isEmpty() ? Device.CPU : values.get(0).device();
  }
}
