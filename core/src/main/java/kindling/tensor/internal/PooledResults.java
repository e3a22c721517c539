package kindling.tensor.internal;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import kindling.backend.Scope;
import kindling.backend.Storage;
import kindling.tensor.Tensor;

/**
 * The results of a series of computations, in memory from the pool, each of which goes back as soon
 * as nothing later reads it. For one thread.
 */
public final class PooledResults {
  private final List<Storage> owned = new ArrayList<>();

  /** Whatever the work allocates besides its results goes back to the pool at once. */
  public Tensor[] compute(Supplier<Tensor[]> work) {
    try (Scope scope = Scope.open()) {
      Tensor[] results = work.get();
      for (Tensor result : results) {
        if (scope.claim(storage(result))) {
          owned.add(storage(result));
        }
      }
      return results;
    }
  }

  /** Leaves these tensors' memory to the garbage collector, because other code may keep them. */
  public void disown(Tensor... tensors) {
    for (Tensor tensor : tensors) {
      owned.remove(storage(tensor));
    }
  }

  /** Frees every result that shares no memory with these. */
  public void releaseAllBut(List<Tensor> needed) {
    for (Iterator<Storage> each = owned.iterator(); each.hasNext(); ) {
      Storage storage = each.next();
      if (needed.stream().noneMatch(tensor -> storage(tensor).equals(storage))) {
        storage.release();
        each.remove();
      }
    }
  }

  private static Storage storage(Tensor tensor) {
    return TENSORS.data(tensor).storage();
  }
}
