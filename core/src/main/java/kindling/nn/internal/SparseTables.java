package kindling.nn.internal;

import static java.util.Objects.requireNonNull;
import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import kindling.DType;
import kindling.Device;
import kindling.backend.Scope;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;
import kindling.tensor.internal.ChosenRows;
import kindling.tensor.internal.TensorMemory;
import org.jspecify.annotations.Nullable;

/**
 * How a pass reads sparse tables. In a training pass, and in any pass on an executor, the value of
 * a table's slot is only a {@linkplain #placeholder placeholder}. The rows that a layer looks up
 * come from this thread's {@link Source}, and their gradients are collected as {@link SparseRows}.
 */
public final class SparseTables {
  private static final ThreadLocal<@Nullable Access> CURRENT = new ThreadLocal<>();

  /**
   * Gives rows of tables. A network's table goes by its slot, and any other by a negative number.
   */
  public interface Source {
    /** The ids rise. The rows may be on any device. */
    Tensor rows(int table, long[] ids);

    static Source of(List<Tensor> values, Map<Integer, Tensor> others) {
      return (table, ids) -> {
        Tensor whole = table < 0 ? requireNonNull(others.get(table)) : values.get(table);
        return new ChosenRows(ids, whole.device()).read(whole.detach());
      };
    }
  }

  private record Access(Source source, Map<Integer, SparseRows> gradients) {}

  private SparseTables() {}

  /** What stands for a table. The gradients of its rows reach it as an empty one. */
  public static Tensor placeholder(Device device, DType dtype) {
    return TensorMemory.allocate(device, dtype, 0);
  }

  /** Runs work in which placeholders read from the source. */
  public static void reading(Source source, Runnable work) {
    Boolean unused =
        reading(
            source,
            () -> {
              work.run();
              return true;
            });
  }

  /** The same for work that has a result. */
  public static <T> T reading(Source source, Supplier<T> work) {
    Access outer = CURRENT.get();
    CURRENT.set(new Access(source, new HashMap<>()));
    try {
      return work.get();
    } finally {
      CURRENT.set(outer);
    }
  }

  /**
   * Runs a forward and a backward pass, and adds the gradients of the rows that it reads to a map
   * by slot. Unless this thread has a source, the tables are among the values.
   */
  public static void collecting(
      List<Tensor> values, Map<Integer, SparseRows> gradients, Runnable work) {
    Access outer = CURRENT.get();
    Access own = new Access(outer == null ? Source.of(values, Map.of()) : outer.source, gradients);
    CURRENT.set(own);
    try {
      work.run();
    } finally {
      CURRENT.set(outer);
    }
  }

  /** Rows from this thread's source. */
  public static Tensor rows(int table, long[] ids) {
    return requireNonNull(CURRENT.get()).source.rows(table, ids);
  }

  /** The rows of a slot's table, for I64 ids {@code [n]} that are in range. */
  public static Tensor lookUp(int slot, Tensor value, Tensor ids) {
    if (value.dim() > 1) {
      return value.indexSelect(0, ids);
    }
    Access access = requireNonNull(CURRENT.get());
    long[] places = ids.toLongArray();
    long[] distinct = distinct(places);
    Arrays.setAll(places, i -> Arrays.binarySearch(distinct, places[i]));
    Tensor index = Tensor.wrap(places).to(value.device());
    Tensor rows = access.source.rows(slot, distinct).to(value.device());
    return TENSORS.record(
        "embedding",
        rows.indexSelect(0, index),
        value,
        grad -> {
          Tensor sums =
              Tensor.on(grad.device(), grad.dtype())
                  .zeros()
                  .expand(rows.shape())
                  .indexAdd(0, index, grad);
          if (distinct.length > 0) {
            add(access.gradients, slot, SparseRows.of(distinct, sums.keep()));
          }
          return placeholder(value.device(), value.dtype());
        });
  }

  private static long[] distinct(long[] ids) {
    long[] sorted = ids.clone();
    Arrays.sort(sorted);
    int count = 0;
    for (long id : sorted) {
      if (count == 0 || sorted[count - 1] != id) {
        sorted[count++] = id;
      }
    }
    return Arrays.copyOf(sorted, count);
  }

  /**
   * Adds rows to those of a table. The sum outlives any scope, and so must rows that are the first.
   */
  public static void add(Map<Integer, SparseRows> sums, int table, SparseRows rows) {
    try (Scope ignored = Scope.open()) {
      sums.merge(table, rows, (earlier, later) -> earlier.add(later).map(Tensor::keep));
    }
  }
}
