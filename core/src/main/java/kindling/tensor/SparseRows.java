package kindling.tensor;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import kindling.KindlingException;

/**
 * Some rows of a matrix whose other rows are zeros, such as the gradient of a sparse embedding. The
 * ids rise, and each has a row of the values.
 */
public final class SparseRows {
  private final long[] ids;
  private final Tensor values;

  private SparseRows(long[] ids, Tensor values) {
    if (values.dim() != 2 || values.size(0) != ids.length) {
      throw Shapes.error(
          "SparseRows",
          values,
          "the values must have a row for each of the " + ids.length + " ids");
    }
    this.ids = ids;
    this.values = values.detach();
  }

  /** The ids must rise from zero or more, with none twice. */
  public static SparseRows of(long[] ids, Tensor values) {
    for (int i = 0; i < ids.length; i++) {
      if (ids[i] <= (i == 0 ? -1 : ids[i - 1])) {
        throw new KindlingException(
            "SparseRows: the ids must rise from zero or more, and id " + i + " is " + ids[i]);
      }
    }
    return new SparseRows(ids.clone(), values);
  }

  public long[] ids() {
    return ids.clone();
  }

  /** {@code [ids, width]}. */
  public Tensor values() {
    return values;
  }

  /** The same ids with other values, of which there must be as many rows. */
  @CheckReturnValue
  public SparseRows map(UnaryOperator<Tensor> function) {
    return new SparseRows(ids, function.apply(values));
  }

  /** The sum, which has the ids of both. */
  @CheckReturnValue
  public SparseRows add(SparseRows other) {
    long[] all = new long[ids.length + other.ids.length];
    long[] places = new long[all.length];
    int count = 0;
    for (int mine = 0, theirs = 0; mine < ids.length || theirs < other.ids.length; count++) {
      long id =
          Math.min(
              mine < ids.length ? ids[mine] : Long.MAX_VALUE,
              theirs < other.ids.length ? other.ids[theirs] : Long.MAX_VALUE);
      all[count] = id;
      if (mine < ids.length && ids[mine] == id) {
        places[mine++] = count;
      }
      if (theirs < other.ids.length && other.ids[theirs] == id) {
        places[ids.length + theirs++] = count;
      }
    }
    return new SparseRows(
        Arrays.copyOf(all, count),
        summed(count, places, Tensor.cat(List.of(values, other.values))));
  }

  /** The whole matrix, of so many rows. */
  public Tensor toDense(long rows) {
    return summed(rows, ids, values);
  }

  private static Tensor summed(long rows, long[] places, Tensor terms) {
    return Kernels.factory(terms)
        .zeros()
        .expand(rows, terms.size(1))
        .indexAdd(0, Tensor.wrap(places).to(terms.device()), terms);
  }

  @Override
  public String toString() {
    return ids.length + " rows of " + values.size(1) + " " + values.dtype() + " values";
  }
}
