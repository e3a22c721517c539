package kindling.train.internal;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import kindling.DType;
import kindling.nn.internal.Plan;
import kindling.nn.internal.SparseTables;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;
import kindling.tensor.internal.TensorAccess;

/**
 * What some shards add to a step, as tensors that nobody else holds. There is one for each slot of
 * the network: the gradient of the summed loss, or a statistic's proposed change times the rows. A
 * last one, in F64, has the {@link LossTotals}.
 *
 * @param rows the gradients of the sparse tables that were looked up, by slot
 * @param checked whether the tensors were seen to be finite as they were added
 */
public record Sums(List<Tensor> tensors, Map<Integer, SparseRows> rows, boolean checked) {
  public Sums(List<Tensor> tensors, Map<Integer, SparseRows> rows) {
    this(tensors, rows, false);
  }

  public Sums(List<Tensor> tensors) {
    this(tensors, new TreeMap<>());
  }

  /** Unspecified sums of the right shapes, in the current scope, if there is one. */
  public static Sums allocate(Plan plan, int terms) {
    List<Tensor> tensors = new ArrayList<>();
    plan.slots().forEach(slot -> tensors.add(RawBytes.allocate(plan.dtype(), sizes(slot))));
    tensors.add(RawBytes.allocate(DType.F64, LossTotals.size(terms)));
    return new Sums(tensors);
  }

  /** The tensor of a frozen or a sparse slot is empty, so nothing of it is added or sent. */
  public static long[] sizes(Plan.Slot slot) {
    return slot.frozen() ? new long[] {0} : slot.heldSizes();
  }

  public Tensor slot(int slot) {
    return tensors.get(slot);
  }

  public LossTotals totals() {
    return LossTotals.of(tensors.get(tensors.size() - 1).toDoubleArray());
  }

  /** Adds the other sums to these, and releases them. */
  @CanIgnoreReturnValue
  public Sums absorb(Sums other) {
    if (!tensors.isEmpty()) {
      TensorAccess.TENSORS
          .data(tensors.get(0))
          .backend()
          .together(
              () -> {
                for (int i = 0; i < tensors.size(); i++) {
                  tensors.get(i).addInPlace(other.tensors.get(i));
                }
              });
    }
    addRows(other.rows);
    other.release();
    return checked ? new Sums(tensors, rows) : this;
  }

  void addRows(Map<Integer, SparseRows> others) {
    others.forEach((slot, more) -> SparseTables.add(rows, slot, more));
  }

  /**
   * Gives the memory back to the pool. The rows, and sums that are just dropped, are left to the
   * collector.
   */
  public void release() {
    tensors.forEach(tensor -> TensorAccess.TENSORS.data(tensor).storage().release());
  }
}
