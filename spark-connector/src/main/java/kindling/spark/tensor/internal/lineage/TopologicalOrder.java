package kindling.spark.tensor.internal.lineage;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/** Orders a graph of operations without recursion, so that it may have any depth. */
public final class TopologicalOrder {
  private TopologicalOrder() {}

  private record Visit<T>(T node, Iterator<T> inputs) {}

  /** The roots and all that they lead to: each once, and after its inputs. */
  public static <T> List<T> of(List<T> roots, Function<T, List<T>> inputs) {
    List<T> order = new ArrayList<>();
    Set<T> seen = new HashSet<>();
    Deque<Visit<T>> path = new ArrayDeque<>();
    for (T root : roots) {
      if (seen.add(root)) {
        path.push(new Visit<>(root, inputs.apply(root).iterator()));
      }
      while (!path.isEmpty()) {
        if (path.element().inputs().hasNext()) {
          T next = path.element().inputs().next();
          if (seen.add(next)) {
            path.push(new Visit<>(next, inputs.apply(next).iterator()));
          }
        } else {
          order.add(path.pop().node());
        }
      }
    }
    return order;
  }
}
