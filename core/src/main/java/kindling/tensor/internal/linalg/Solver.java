package kindling.tensor.internal.linalg;

/** A factored matrix, which solves systems with itself or its transpose. */
public sealed interface Solver permits PivotedLu, PseudoInverse {
  /** Writes the solution for each column of {@code b}. */
  void solve(boolean transposed, MatrixView b, MatrixView out);
}
