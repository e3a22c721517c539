package kindling.spark.ml.internal;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import kindling.Device;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.spark.tensor.internal.BroadcastNetwork;
import kindling.tensor.MemoryScope;
import kindling.tensor.Tensor;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/**
 * Scores the rows that it is given in batches, and gives one result for each, in order. For one
 * task.
 */
final class RowScorer {
  /** The limit on a batch's size as tensors, which for sparse vectors is far more than as rows. */
  private static final long BATCH_BYTES = 16 << 20;

  private final BroadcastNetwork network;

  private final InputBatch inputs;
  private final OutputChoice outputs;
  private List<@Nullable Object> results = new ArrayList<>();

  /** The indices in the results of the rows that are not scored yet. */
  private final List<Integer> pending = new ArrayList<>();

  /** The outputs that have a value for each step, once a batch has needed to know. */
  private @Nullable List<String> stepOutputs;

  RowScorer(BroadcastNetwork network, StructField argument, OutputChoice outputs, Runnable onCut) {
    this.network = network;

    this.outputs = outputs;
    inputs = InputBatch.of(network.onHost(), argument, onCut);
  }

  /** Throws if the network cannot take such a column. */
  static void check(Network network, StructField argument) {
    InputBatch unused = InputBatch.of(network, argument, () -> {});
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
  List<@Nullable Object> take() {
    List<@Nullable Object> taken = results;
    results = new ArrayList<>();
    return taken;
  }

  private void score() {

    try (MemoryScope ignored = MemoryScope.open()) {
      NamedTensors batch = inputs.take();
      NamedTensors scored = network.predict(batch, outputs.names());
      List<?> scores = outputs.scores(scored, ownLengths(batch, scored));
      for (int row = 0; row < pending.size(); row++) {
        results.set(pending.get(row), scores.get(row));
      }
    } finally {
      pending.clear();
    }
  }

  /** For each output that has padded steps, how many of them each row has. */
  private Map<String, long[]> ownLengths(NamedTensors batch, NamedTensors scored) {
    Optional<String> input = inputs.paddedInput();
    if (input.isEmpty()) {
      return Map.of();
    }
    long steps = batch.get(input.get()).size(1);
    long[] lengths = batch.get(NamedTensors.LENGTHS).toLongArray();
    if (Arrays.stream(lengths).allMatch(length -> length == steps)) {
      return Map.of();
    }
    if (stepOutputs == null) {
      List<String> alike = withSteps(scored, scored.names(), steps);
      // A size can equal the number of steps by chance, so a row of another length decides.
      long other = steps == 1 ? 2 : 1;
      stepOutputs =
          alike.isEmpty()
              ? alike
              : withSteps(
                  network.predict(blankRow(batch, input.get(), other), alike), alike, other);
    }
    return stepOutputs.stream().collect(Collectors.toMap(name -> name, name -> lengths));
  }

  private static List<String> withSteps(NamedTensors scored, List<String> names, long steps) {
    return names.stream()
        .filter(name -> scored.get(name).dim() > 1 && scored.get(name).size(1) == steps)
        .toList();
  }

  /** The batch's first row, with this many steps of zeros in place of its own. */
  private static NamedTensors blankRow(NamedTensors batch, String input, long steps) {
    Map<String, Tensor> row = new LinkedHashMap<>(batch.narrow(0, 1).asMap());
    long[] shape = batch.get(input).shape();
    shape[0] = 1;
    shape[1] = steps;
    row.put(input, Tensor.on(Device.CPU, batch.get(input).dtype()).zeros(shape));
    row.put(NamedTensors.LENGTHS, Tensor.of(new int[] {(int) steps}));
    return NamedTensors.of(row);
  }
}
