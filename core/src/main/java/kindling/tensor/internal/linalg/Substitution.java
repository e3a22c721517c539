package kindling.tensor.internal.linalg;

/** Triangular solves that halve their matrix, so that most of the work is in matrix products. */
final class Substitution {
  private static final int SMALL = 8;

  private Substitution() {}

  /**
   * Replaces {@code x} by the solution of {@code a · solution = x}. Reads one triangle of {@code
   * a}, and with {@code unit} takes its diagonal as ones.
   */
  static void solve(MatrixView a, boolean upper, boolean unit, MatrixView x) {
    int n = a.rows;
    if (n <= SMALL) {
      solveByElements(a, upper, unit, x);
      return;
    }
    int known = n / 2;
    int knownAt = upper ? n - known : 0;
    int restAt = upper ? 0 : known;
    MatrixView first = x.part(knownAt, 0, known, x.columns);
    MatrixView rest = x.part(restAt, 0, n - known, x.columns);
    solve(a.part(knownAt, knownAt, known, known), upper, unit, first);
    rest.subtractProduct(a.part(restAt, knownAt, n - known, known), first);
    solve(a.part(restAt, restAt, n - known, n - known), upper, unit, rest);
  }

  private static void solveByElements(MatrixView a, boolean upper, boolean unit, MatrixView x) {
    int n = a.rows;
    for (int j = 0; j < x.columns; j++) {
      for (int done = 0; done < n; done++) {
        int i = upper ? n - 1 - done : done;
        int from = upper ? i + 1 : 0;
        double sum = x.get(i, j);
        for (int k = from; k < from + done; k++) {
          sum -= a.get(i, k) * x.get(k, j);
        }
        x.set(i, j, unit ? sum : sum / a.get(i, i));
      }
    }
  }
}
