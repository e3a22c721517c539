package kindling.tensor.internal.linalg;

/**
 * Least squares solutions of the smallest norm, for a matrix of doubles that is not empty. The
 * matrix, or its transpose if it is wide, is kept as {@code Q U S Vᵀ}.
 */
public final class PseudoInverse implements Solver {
  private final boolean wide;
  private final int longSide;
  private final int exponent;
  private final Reflections q;
  private final MatrixView u;
  private final MatrixView values;
  private final MatrixView v;

  /** Singular values of at most {@code rcond} times the largest count as zero. */
  public PseudoInverse(MatrixView a, double rcond) {
    wide = a.rows < a.columns;
    MatrixView tall = (wide ? a.t() : a).copy();
    longSide = tall.rows;
    FactorizationFailure.requireFinite(tall);
    exponent = tall.normalize();
    HouseholderQr qr = new HouseholderQr(tall);
    q = qr.reflections;
    SingularValues svd = SingularValues.of(qr.triangle, tall.columns);
    values = svd.values();
    int rank = 0;
    while (rank < values.columns && values.get(0, rank) > rcond * values.get(0, 0)) {
      rank++;
    }
    u = svd.u().firstColumns(rank);
    v = svd.v().firstColumns(rank);
  }

  @Override
  public void solve(boolean transposed, MatrixView b, MatrixView out) {
    MatrixView work = b.copy();
    if (transposed == wide) {
      q.apply(work, true);
      out.assign(v.times(divided(u.t().times(work.firstRows(u.rows)))));
    } else {
      out.assign(q.times(u.times(divided(v.t().times(work))), longSide));
    }
  }

  /** Divides each row by its singular value, in place. */
  private MatrixView divided(MatrixView x) {
    for (int j = 0; j < x.columns; j++) {
      for (int i = 0; i < x.rows; i++) {
        x.set(i, j, Math.scalb(x.get(i, j), -exponent) / values.get(0, i));
      }
    }
    return x;
  }
}
