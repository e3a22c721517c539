package kindling.tensor.internal.linalg;

import java.util.Arrays;

/**
 * The largest singular values of a matrix of doubles, with their vectors.
 *
 * @param values a row, descending
 */
public record SingularValues(MatrixView u, MatrixView values, MatrixView v) {
  /** Finds the first {@code count} for a matrix that is not empty. */
  public static SingularValues of(MatrixView a, int count) {
    boolean wide = a.rows < a.columns;
    MatrixView work = (wide ? a.t() : a).copy();
    FactorizationFailure.requireFinite(work);
    int exponent = work.normalize();
    SingularValues found = ofTall(work, count);
    for (int j = 0; j < count; j++) {
      found.values.set(0, j, Math.scalb(found.values.get(0, j), exponent));
    }
    return wide ? new SingularValues(found.v, found.values, found.u) : found;
  }

  /** Writes U, the values and Vᵀ, with the largest element in each row of Vᵀ positive. */
  public void write(MatrixView uOut, MatrixView valuesOut, MatrixView vhOut) {
    for (int j = 0; j < v.columns; j++) {
      if (v.get(v.column(j).largestRow(), j) < 0) {
        u.column(j).scale(-1);
        v.column(j).scale(-1);
      }
    }
    uOut.assign(u);
    valuesOut.assign(values);
    vhOut.assign(v.t());
  }

  private static SingularValues ofTall(MatrixView a, int count) {
    if (a.rows < 1.5 * a.columns) {
      return byBidiagonal(a, count);
    }
    // QR does nearly all its work in matrix products, and leaves a smaller problem.
    HouseholderQr qr = new HouseholderQr(a);
    SingularValues ofR = byBidiagonal(qr.triangle, count);
    return new SingularValues(qr.reflections.times(ofR.u, a.rows), ofR.values, ofR.v);
  }

  private static SingularValues byBidiagonal(MatrixView a, int count) {
    Bidiagonalization reduced = Bidiagonalization.of(a);
    BidiagonalIteration middle = reduced.middle();
    middle.converge();
    int[] order = Arrays.copyOf(middle.orderBy(i -> -Math.abs(middle.diagonal[i])), count);
    MatrixView values = a.zeros(1, count);
    MatrixView right = middle.right.columns(order);
    for (int j = 0; j < count; j++) {
      double value = middle.diagonal[order[j]];
      values.set(0, j, Math.abs(value));
      right.column(j).scale(Math.copySign(1, value));
    }
    return new SingularValues(
        reduced.left().times(middle.left.columns(order), a.rows),
        values,
        reduced.right().times(right, a.columns));
  }
}
