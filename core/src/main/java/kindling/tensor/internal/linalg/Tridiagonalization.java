package kindling.tensor.internal.linalg;

/** A symmetric matrix as {@code basis T basisᵀ}, with T tridiagonal. */
record Tridiagonalization(Reflections basis, TridiagonalIteration middle) {
  /** Reads the lower triangle of {@code a}, which is not empty, and overwrites all of it. */
  static Tridiagonalization of(MatrixView a) {
    int n = a.columns;
    double[] diagonal = new double[n];
    double[] beside = new double[n - 1];
    double[] weights = new double[n - 1];
    DelayedUpdates updates = new DelayedUpdates(a);
    for (int j = 0; j < n; j++) {
      updates.correctColumn(j, a.from(j, j).column(0));
      diagonal[j] = a.get(j, j);
      if (j == n - 1) {
        break;
      }
      a.column(j).firstRows(j + 1).clear();
      MatrixView v = a.from(j + 1, j).column(0);
      Reflection reflection = Reflection.of(v);
      beside[j] = reflection.image();
      weights[j] = reflection.weight();
      // Reflecting both sides adds v wᵀ + w vᵀ.
      MatrixView w = symmetricProduct(a.from(j + 1, j + 1), v);
      updates.correctProduct(false, v, w);
      w.scale(reflection.weight());
      w.addScaled(reflection.weight() / 2 * w.dot(v), v);
      updates.add(v, w);
      updates.add(w, v);
      updates.flushIfFull(j + 1, true);
    }
    return new Tridiagonalization(
        Reflections.of(a.from(1, 0), weights), new TridiagonalIteration(diagonal, beside));
  }

  private static MatrixView symmetricProduct(MatrixView lower, MatrixView x) {
    MatrixView product = x.zeros(x.rows, 1);
    for (int j = 0; j < x.rows; j++) {
      MatrixView column = lower.from(j, j).column(0);
      product.set(j, 0, product.get(j, 0) + column.dot(x.from(j, 0)));
      product.from(j + 1, 0).addScaled(x.get(j, 0), column.from(1, 0));
    }
    return product;
  }
}
