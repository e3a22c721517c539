package kindling.backend;

import kindling.DType;

/**
 * The kernels whose results depend on the order along an axis: scans and sorts. Each works on the
 * last axis, and its output may be any view of the operand's shape.
 */
public interface Orders {
  /** Running sums or running products. The output is I64 for any integer type. */
  void scan(boolean multiply, Strided x, Strided out);

  /**
   * The I64 positions that put each row in order. Equal values keep their order in either
   * direction, the two zeros are equal, and NaN is larger than any number.
   */
  void argsort(boolean descending, Strided x, Strided out);

  /** The first of {@link #argsort}'s positions: as many as a row of {@code out} has room for. */
  default void select(boolean descending, Strided x, Strided out) {
    Strided all = x.backend().allocate(DType.I64, x.layout().shape());
    try {
      argsort(descending, x, all);
      x.backend().copy(all.slice(all.rank() - 1, 0, out.size(-1), 1), out);
    } finally {
      all.storage().release();
    }
  }
}
