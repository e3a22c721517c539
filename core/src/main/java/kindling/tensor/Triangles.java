package kindling.tensor;

import kindling.tensor.internal.Precision;

/**
 * Triangular solves and Cholesky factors, in place and without gradients. Each halves its matrix
 * until it is one number, so nearly all the arithmetic is in matrix products and a backend needs no
 * more.
 */
final class Triangles {
  private Triangles() {}

  /**
   * Replaces {@code x} by the solution of {@code a · solution = x}; reads one triangle of {@code
   * a}.
   */
  static void solve(Tensor a, Tensor x, boolean upper) {
    long n = a.size(-1);
    if (n <= 1) {
      x.copyInPlace(x.div(a));
      return;
    }
    long known = n / 2;
    long knownAt = upper ? n - known : 0;
    long restAt = upper ? 0 : known;
    Tensor first = x.narrow(-2, knownAt, known);
    Tensor rest = x.narrow(-2, restAt, n - known);
    solve(block(a, knownAt, known, knownAt, known), first, upper);
    rest.addInPlace(
        Precision.full(() -> block(a, restAt, n - known, knownAt, known).matmul(first)).neg());
    solve(block(a, restAt, n - known, restAt, n - known), rest, upper);
  }

  /**
   * Replaces the lower triangle by its Cholesky factor. A pivot that is not positive leaves zero or
   * NaN.
   */
  static void factor(Tensor a) {
    long n = a.size(-1);
    if (n <= 1) {
      a.copyInPlace(a.sqrt());
      return;
    }
    long half = n / 2;
    Tensor top = block(a, 0, half, 0, half);
    Tensor below = block(a, half, n - half, 0, half);
    Tensor rest = block(a, half, n - half, half, n - half);
    factor(top);
    solve(top, below.transpose(-1, -2), false);
    rest.addInPlace(Precision.full(() -> below.matmul(below.transpose(-1, -2))).neg());
    factor(rest);
  }

  private static Tensor block(Tensor a, long row, long rows, long column, long columns) {
    return a.narrow(-2, row, rows).narrow(-1, column, columns);
  }
}
