package kindling.spark.tensor.internal.lineage;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BinaryOperator;
import java.util.function.Supplier;
import kindling.spark.tensor.internal.lineage.Operation.Alias;
import org.jspecify.annotations.Nullable;

/**
 * Stores, for the length of some jobs, each costly value that several of their passes read. A
 * <i>pass</i> is one fused program over all blocks. Element-wise values and views are computed
 * again from stored ones, which is faster than storing them.
 */
final class SharedValues implements AutoCloseable {
  /** Stands for two passes or more. */
  private static final Object SEVERAL = new Object();

  /**
   * Weak for a mere action, so that Spark can free what lies behind the snapshots of a deep one.
   */
  private final List<Supplier<@Nullable Lineage>> held = new ArrayList<>();

  private final List<Lineage> temporaries = new ArrayList<>();

  /**
   * @param unbuilt what the jobs are about to build
   * @param all whether to look for every shared value, or only behind an alias that is read again
   */
  void hold(List<Lineage> roots, Collection<Lineage> unbuilt, boolean all) {
    if (!all && unbuilt.stream().noneMatch(SharedValues::isReread)) {
      return;
    }
    Map<Lineage, Object> readers = new HashMap<>();
    BinaryOperator<Object> both =
        (a, b) -> a.equals(b) || (!all && !b.equals(SEVERAL)) ? a : SEVERAL;
    roots.forEach(root -> readers.merge(root, new Object(), both));
    List<Lineage> order = TopologicalOrder.of(roots, x -> readsInputs(x) ? x.inputs() : List.of());
    Collections.reverse(order);
    for (Lineage x : order) {
      Object pass = readers.get(x);
      if (pass == null) {
        continue;
      }
      if (x.isStored()) {
        pass = x;
      } else if (isReread(x)) {
        pass = SEVERAL;
      } else if (pass.equals(SEVERAL) && x.isCostly()) {
        x.hold();
        held.add(all ? () -> x : new WeakReference<>(x)::get);
        pass = x;
      }
      List<Lineage> inputs = readsInputs(x) ? x.inputs() : List.of();
      for (int i = 0; i < inputs.size(); i++) {
        if (i < x.zipped()) {
          readers.merge(inputs.get(i), pass, both);
        } else if (!x.isBuilt()) {
          readers.merge(inputs.get(i), new Object(), both);
        }
      }
    }
  }

  /** Once it is built, a shuffle has its inputs in files, and a stored tensor needs none. */
  private static boolean readsInputs(Lineage x) {
    return !x.isBuilt() || (!x.isStored() && x.zipped() > 0);
  }

  private static boolean isReread(Lineage x) {
    return !x.isBuilt() && x.operation() instanceof Alias alias && alias.reread();
  }

  void dropAtClose(Lineage temporary) {
    temporaries.add(temporary);
  }

  /** Leaves the values stored for as long as their tensors live. */
  void keep() {
    held.clear();
  }

  @Override
  public void close() {
    held.stream().map(Supplier::get).filter(Objects::nonNull).forEach(Lineage::release);
    temporaries.forEach(Lineage::dropSnapshot);
  }
}
