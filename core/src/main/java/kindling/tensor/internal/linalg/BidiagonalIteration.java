package kindling.tensor.internal.linalg;

/** Diagonalizes an upper bidiagonal matrix, by Golub and Kahan's sweeps. */
final class BidiagonalIteration extends QrIteration {
  final Rotations left;
  final Rotations right;

  BidiagonalIteration(double[] diagonal, double[] beside) {
    super(diagonal, beside);
    left = new Rotations(diagonal.length);
    right = new Rotations(diagonal.length);
  }

  @Override
  void sweep(int first, int last, int step) {
    left.startChain(first, step);
    right.startChain(first, step);
    // An upward sweep is a downward one on the reversed transpose, whose sides are swapped.
    Rotations ofColumns = step > 0 ? right : left;
    Rotations ofRows = step > 0 ? left : right;
    if (dropNegligibleDiagonal(Math.min(first, last), Math.max(first, last))) {
      sweepUnshifted(first, last, step, ofColumns, ofRows);
    } else {
      sweepShifted(first, last, step, ofColumns, ofRows);
    }
  }

  /** Returns whether the part now has a zero on its diagonal. */
  private boolean dropNegligibleDiagonal(int top, int bottom) {
    double largest = Math.abs(diagonal[bottom]);
    for (int i = top; i < bottom; i++) {
      largest = Math.max(largest, Math.abs(diagonal[i]) + Math.abs(beside[i]));
    }
    boolean found = false;
    for (int i = top; i <= bottom; i++) {
      if (Math.abs(diagonal[i]) <= EPSILON / 2 * largest) {
        diagonal[i] = 0;
        found = true;
      }
    }
    return found;
  }

  private void sweepShifted(int first, int last, int step, Rotations ofColumns, Rotations ofRows) {
    double shift = shift(last, step);
    double head = Math.abs(diagonal[first]);
    double x = (head - shift) * (head + shift) / diagonal[first];
    double bulge = beside[link(first, step)];
    for (int i = first; i != last; i += step) {
      int link = link(i, step);
      Givens columns = Givens.of(x, bulge);
      ofColumns.add(columns);
      if (i != first) {
        beside[link - step] = columns.length();
      }
      double coupling = columns.cos() * beside[link] - columns.sin() * diagonal[i];
      double next = columns.cos() * diagonal[i + step];
      Givens rows =
          Givens.of(
              columns.cos() * diagonal[i] + columns.sin() * beside[link],
              columns.sin() * diagonal[i + step]);
      ofRows.add(rows);
      diagonal[i] = rows.length();
      diagonal[i + step] = rows.cos() * next - rows.sin() * coupling;
      x = rows.cos() * coupling + rows.sin() * next;
      beside[link] = x;
      if (i + step != last) {
        bulge = rows.sin() * beside[link + step];
        beside[link + step] *= rows.cos();
      }
    }
  }

  /** Demmel and Kahan's sweep. It moves a zero on the diagonal to the end, and splits it off. */
  private void sweepUnshifted(
      int first, int last, int step, Rotations ofColumns, Rotations ofRows) {
    Givens columns = Givens.of(1, 0);
    Givens rows = columns;
    for (int i = first; i != last; i += step) {
      int link = link(i, step);
      columns = Givens.of(columns.cos() * diagonal[i], beside[link]);
      ofColumns.add(columns);
      if (i != first) {
        beside[link - step] = rows.sin() * columns.length();
      }
      rows = Givens.of(rows.cos() * columns.length(), columns.sin() * diagonal[i + step]);
      ofRows.add(rows);
      diagonal[i] = rows.length();
    }
    double end = columns.cos() * diagonal[last];
    beside[link(last, -step)] = rows.sin() * end;
    diagonal[last] = rows.cos() * end;
  }

  /** The smaller singular value of the last 2 by 2 block. */
  private double shift(int last, int step) {
    double a = Math.abs(diagonal[last - step]);
    double b = Math.abs(diagonal[last]);
    double coupling = beside[link(last, -step)];
    double square = coupling * coupling;
    double larger =
        (Math.sqrt((a + b) * (a + b) + square) + Math.sqrt((a - b) * (a - b) + square)) / 2;
    return Math.min(a, b) * (Math.max(a, b) / larger);
  }
}
