package kindling.tensor.internal.linalg;

/** The LU factorization of a square matrix, with partial pivoting and by halves. */
public final class PivotedLu implements Solver {
  /** So few columns are not worth packing for a matrix product. */
  private static final int NARROW = 8;

  /** U, and below the diagonal L, whose own diagonal is ones. */
  private final MatrixView factors;

  /** Step i swapped row i with this one. */
  private final int[] pivots;

  /** Factors a copy of {@code a}. A singular matrix leaves a zero on the diagonal of U. */
  public PivotedLu(MatrixView a) {
    factors = a.copy();
    pivots = new int[a.rows];
    factor(0, a.rows);
  }

  /** Factors the columns from {@code start} up to {@code end}, and swaps rows only in those. */
  private void factor(int start, int end) {
    if (end - start <= NARROW) {
      factorByColumns(start, end);
      return;
    }
    int half = (end - start) / 2;
    int middle = start + half;
    MatrixView left = factors.from(0, start).firstColumns(half);
    MatrixView right = factors.from(0, middle).firstColumns(end - middle);
    factor(start, middle);
    swapRows(right, start, middle, false);
    MatrixView top = right.from(start, 0).firstRows(half);
    Substitution.solve(
        left.from(start, 0).firstRows(half), /* upper= */ false, /* unit= */ true, top);
    right.from(middle, 0).subtractProduct(left.from(middle, 0), top);
    factor(middle, end);
    swapRows(left, middle, end, false);
  }

  private void factorByColumns(int start, int end) {
    MatrixView panel = factors.from(0, start).firstColumns(end - start);
    for (int j = start; j < end; j++) {
      pivots[j] = j + factors.from(j, j).column(0).largestRow();
      swapRows(panel, j, j + 1, false);
      double pivot = factors.get(j, j);
      if (pivot == 0) {
        continue;
      }
      MatrixView below = factors.from(j + 1, j);
      for (int i = 0; i < below.rows; i++) {
        below.set(i, 0, below.get(i, 0) / pivot);
      }
      for (int k = 1; k < end - j; k++) {
        below.column(k).addScaled(-factors.get(j, j + k), below.column(0));
      }
    }
  }

  /** Does the swaps of some steps to {@code x}, or undoes them. */
  private void swapRows(MatrixView x, int start, int end, boolean undo) {
    for (int j = 0; j < x.columns; j++) {
      for (int step = start; step < end; step++) {
        int i = undo ? start + end - 1 - step : step;
        double held = x.get(i, j);
        x.set(i, j, x.get(pivots[i], j));
        x.set(pivots[i], j, held);
      }
    }
  }

  /** Throws if a pivot is zero. */
  public void requireInvertible() {
    for (int i = 0; i < pivots.length; i++) {
      if (factors.get(i, i) == 0) {
        throw new FactorizationFailure(
            "is singular: column " + i + " has no pivot; lstsq gives a least squares solution");
      }
    }
  }

  /** Writes the sign of the determinant, and the logarithm of its magnitude. */
  public void writeDeterminant(MatrixView signOut, MatrixView logOut) {
    double sign = 1;
    double log = 0;
    for (int i = 0; i < pivots.length; i++) {
      double pivot = factors.get(i, i);
      sign *= Math.signum(pivots[i] == i ? pivot : -pivot);
      log += StrictMath.log(Math.abs(pivot));
    }
    signOut.set(0, 0, sign == 0 ? 0 : sign);
    logOut.set(0, 0, log);
  }

  @Override
  public void solve(boolean transposed, MatrixView b, MatrixView out) {
    MatrixView x = b.copy();
    MatrixView both = transposed ? factors.t() : factors;
    if (!transposed) {
      swapRows(x, 0, pivots.length, false);
    }
    Substitution.solve(both, /* upper= */ false, /* unit= */ !transposed, x);
    Substitution.solve(both, /* upper= */ true, /* unit= */ transposed, x);
    if (transposed) {
      swapRows(x, 0, pivots.length, true);
    }
    out.assign(x);
  }
}
