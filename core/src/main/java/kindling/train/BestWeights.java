package kindling.train;

import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleSupplier;
import kindling.backend.Heap;
import kindling.backend.Scope;
import kindling.nn.internal.Plan;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;
import kindling.tensor.internal.ChosenRows;
import kindling.tensor.internal.TensorMemory;

/**
 * The weights of the best validation so far. Of a sparse table, only the rows that changed are
 * copied.
 */
final class BestWeights {
  private final List<Tensor> values;
  private List<Tensor> best = List.of();

  /** By slot, for the tables of which every change since the last mark is known. */
  private final Map<Integer, Changes> changes = new HashMap<>();

  /**
   * The rows that steps have changed, and the table's count of writes if nothing else wrote to it.
   */
  private static final class Changes {
    final BitSet rows = new BitSet();
    long writes;
  }

  BestWeights(List<Tensor> values) {
    this.values = values;
  }

  /** Empty before the first mark. */
  List<Tensor> tensors() {
    return best;
  }

  void restore(List<Tensor> saved) {
    best = saved;
  }

  /** Runs a step that changes just these rows of the tables, by slot. */
  double during(Map<Integer, SparseRows> gradients, DoubleSupplier step) {
    changes
        .entrySet()
        .removeIf(
            known ->
                known.getValue().writes != TensorMemory.writeCount(values.get(known.getKey())));
    double result = step.getAsDouble();
    changes.forEach(
        (slot, known) -> {
          known.writes = TensorMemory.writeCount(values.get(slot));
          if (gradients.containsKey(slot)) {
            Arrays.stream(gradients.get(slot).ids())
                .forEach(id -> known.rows.set(Math.toIntExact(id)));
          }
        });
    return result;
  }

  /** Makes the current weights the best. */
  void mark(List<Plan.Slot> slots) {
    boolean first = best.isEmpty();
    if (first) {
      best =
          Heap.allocate(
              "a copy of the best weights",
              () -> values.stream().map(value -> value.copy().keep()).toList());
    }
    for (int slot = 0; slot < values.size(); slot++) {
      if (!first) {
        copy(slot);
      }
      if (slots.get(slot).sparse()) {
        Changes none = new Changes();
        none.writes = TensorMemory.writeCount(values.get(slot));
        changes.put(slot, none);
      }
    }
  }

  private void copy(int slot) {
    Tensor value = values.get(slot);
    Changes known = changes.get(slot);
    if (known == null || known.writes != TensorMemory.writeCount(value)) {
      best.get(slot).copyInPlace(value);
      return;
    }
    long[] ids = known.rows.stream().asLongStream().toArray();
    int atATime = (int) Math.max(1, (1 << 20) / value.size(1));
    for (int start = 0; start < ids.length; start += atATime) {
      try (Scope ignored = Scope.open()) {
        ChosenRows rows =
            new ChosenRows(
                Arrays.copyOfRange(ids, start, Math.min(ids.length, start + atATime)),
                value.device());
        rows.write(rows.read(value), best.get(slot));
      }
    }
  }
}
