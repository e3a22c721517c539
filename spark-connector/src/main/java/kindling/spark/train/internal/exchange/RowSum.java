package kindling.spark.train.internal.exchange;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.WorkerRequest.PushRows;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;
import kindling.train.internal.Sums;
import kindling.train.internal.TreeSum;

/**
 * Gathers the sparse rows that workers send for their subtrees, and adds them along the fixed tree.
 */
public final class RowSum {
  /** By a subtree's first shard. */
  private final SortedMap<Integer, Arrived> subtrees = new TreeMap<>();

  /** The pieces of each table, by their first ids. */
  private record Arrived(int end, Map<Integer, SortedMap<Long, SparseRows>> tables) {}

  /** Takes a copy of one message's rows. */
  public void add(PushRows push) {
    Arrived arrived =
        subtrees.computeIfAbsent(push.start(), start -> new Arrived(push.end(), new HashMap<>()));
    List<Tensor> tensors = push.rows().tensors();
    for (int i = 0; i < push.tables().size(); i++) {
      long[] ids = tensors.get(2 * i).toLongArray();
      Tensor values = tensors.get(2 * i + 1).reshape(ids.length, -1);
      arrived
          .tables
          .computeIfAbsent(push.tables().get(i), table -> new TreeMap<>())
          .put(
              ids[0],
              SparseRows.of(
                  ids, (push.rows() instanceof Payload.Shared ? values.copy() : values).keep()));
    }
  }

  /** The sums by table, once every subtree of so many shards has come. */
  public Map<Integer, SparseRows> total(int shards) {
    if (subtrees.isEmpty()) {
      return Map.of();
    }
    TreeSum<Sums> tree = new TreeSum<>(shards, Sums::absorb, sums -> sums);
    subtrees.forEach(
        (start, arrived) -> {
          Sums sums = new Sums(List.of());
          arrived.tables.forEach(
              (table, pieces) -> sums.rows().put(table, joined(List.copyOf(pieces.values()))));
          tree.add(start, arrived.end, sums);
        });
    return tree.total().rows();
  }

  private static SparseRows joined(List<SparseRows> pieces) {
    return pieces.size() == 1
        ? pieces.get(0)
        : SparseRows.of(
            pieces.stream().map(SparseRows::ids).flatMapToLong(Arrays::stream).toArray(),
            Tensor.cat(pieces.stream().map(SparseRows::values).toList()).keep());
  }
}
