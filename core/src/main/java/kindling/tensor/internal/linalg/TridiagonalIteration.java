package kindling.tensor.internal.linalg;

/** Diagonalizes a symmetric tridiagonal matrix, with Wilkinson's shift. */
final class TridiagonalIteration extends QrIteration {
  final Rotations vectors;

  TridiagonalIteration(double[] diagonal, double[] beside) {
    super(diagonal, beside);
    vectors = new Rotations(diagonal.length);
  }

  @Override
  void sweep(int first, int last, int step) {
    vectors.startChain(first, step);
    double x = diagonal[first] - shift(last, step);
    double bulge = beside[link(first, step)];
    for (int i = first; i != last; i += step) {
      int link = link(i, step);
      Givens turn = Givens.of(x, bulge);
      vectors.add(turn);
      if (i != first) {
        beside[link - step] = turn.length();
      }
      double mixed =
          (diagonal[i + step] - diagonal[i]) * turn.sin() + 2 * turn.cos() * beside[link];
      diagonal[i] += turn.sin() * mixed;
      diagonal[i + step] -= turn.sin() * mixed;
      x = turn.cos() * mixed - beside[link];
      beside[link] = x;
      if (i + step != last) {
        bulge = turn.sin() * beside[link + step];
        beside[link + step] *= turn.cos();
      }
    }
  }

  /** The eigenvalue of the last 2 by 2 block that is nearer to its last element. */
  private double shift(int last, int step) {
    double coupling = beside[link(last, -step)];
    double gap = (diagonal[last - step] - diagonal[last]) / 2;
    double radius = Math.sqrt(gap * gap + coupling * coupling);
    return diagonal[last] - coupling * coupling / (gap + Math.copySign(radius, gap));
  }
}
