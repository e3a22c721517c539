package kindling.tensor.internal.linalg;

/** A matrix that is not wide, as {@code left B rightᵀ} with B upper bidiagonal. */
record Bidiagonalization(Reflections left, BidiagonalIteration middle, Reflections right) {
  /** Overwrites {@code a}, which has dense columns and at least one of them. */
  static Bidiagonalization of(MatrixView a) {
    int n = a.columns;
    double[] diagonal = new double[n];
    double[] beside = new double[n - 1];
    double[] leftWeights = new double[n];
    double[] rightWeights = new double[n - 1];
    MatrixView rightVectors = a.zeros(n - 1, n - 1);
    DelayedUpdates updates = new DelayedUpdates(a);
    for (int j = 0; j < n; j++) {
      MatrixView v = a.from(j, j).column(0);
      updates.correctColumn(j, v);
      Reflection ofColumn = Reflection.of(v);
      diagonal[j] = ofColumn.image();
      leftWeights[j] = ofColumn.weight();
      a.column(j).firstRows(j).clear();
      if (j == n - 1) {
        break;
      }
      MatrixView rest = a.from(j, j + 1);
      MatrixView y = a.zeros(rest.columns, 1);
      for (int i = 0; i < rest.columns; i++) {
        y.set(i, 0, rest.column(i).dot(v));
      }
      updates.correctProduct(true, v, y);
      y.scale(ofColumn.weight());
      updates.add(v, y);

      MatrixView u = rightVectors.from(j, j).column(0);
      u.assign(rest.t().column(0));
      updates.correctRow(j, u);
      Reflection ofRow = Reflection.of(u);
      beside[j] = ofRow.image();
      rightWeights[j] = ofRow.weight();
      MatrixView below = rest.from(1, 0);
      MatrixView x = a.zeros(below.rows, 1);
      for (int i = 0; i < below.columns; i++) {
        x.addScaled(u.get(i, 0), below.column(i));
      }
      updates.correctProduct(false, u, x);
      x.scale(ofRow.weight());
      updates.add(x, u);
      updates.flushIfFull(j + 1, false);
    }
    return new Bidiagonalization(
        Reflections.of(a, leftWeights),
        new BidiagonalIteration(diagonal, beside),
        Reflections.of(rightVectors, rightWeights));
  }
}
