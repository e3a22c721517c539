package kindling.tensor.internal.linalg;

/** The eigenvalues and eigenvectors of a symmetric matrix of doubles. */
public final class SymmetricEigen {
  private SymmetricEigen() {}

  /**
   * Reads the lower triangle of {@code a}, which is not empty. Writes the ascending values as a
   * row, and vectors whose largest elements are positive.
   */
  public static void decompose(MatrixView a, MatrixView values, MatrixView vectors) {
    MatrixView work = a.copy();
    for (int j = 1; j < a.columns; j++) {
      work.column(j).firstRows(j).clear();
    }
    FactorizationFailure.requireFinite(work);
    int exponent = work.normalize();
    Tridiagonalization reduced = Tridiagonalization.of(work);
    TridiagonalIteration middle = reduced.middle();
    middle.converge();
    int[] order = middle.orderBy(i -> middle.diagonal[i]);
    MatrixView found = reduced.basis().times(middle.vectors.columns(order), a.rows);
    for (int j = 0; j < order.length; j++) {
      values.set(0, j, Math.scalb(middle.diagonal[order[j]], exponent));
      MatrixView vector = found.column(j);
      vector.scale(Math.signum(vector.get(vector.largestRow(), 0)));
    }
    vectors.assign(found);
  }
}
