package kindling.tensor.internal.linalg;

import java.util.Comparator;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/**
 * Makes a bidiagonal or symmetric tridiagonal matrix diagonal by implicit QR sweeps. The matrix
 * comes from one whose largest element is near 1.
 */
abstract sealed class QrIteration permits BidiagonalIteration, TridiagonalIteration {
  static final double EPSILON = 0x1p-52;

  /** An element this small is dropped whatever its neighbours are, so that no sweep underflows. */
  private static final double FLOOR = EPSILON * EPSILON;

  /** Two sweeps for each value are usual. */
  private static final int MOST_SWEEPS_A_VALUE = 40;

  final double[] diagonal;

  /** Element i couples the diagonal elements i and i + 1. */
  final double[] beside;

  QrIteration(double[] diagonal, double[] beside) {
    this.diagonal = diagonal;
    this.beside = beside;
  }

  /**
   * One sweep over a part that has no zero beside its diagonal. It goes from {@code first} to
   * {@code last} by a step of 1 or -1, and shrinks the coupling of {@code last}.
   */
  abstract void sweep(int first, int last, int step);

  /** The index in {@link #beside} of what couples {@code i} with {@code i + step}. */
  static int link(int i, int step) {
    return Math.min(i, i + step);
  }

  final void converge() {
    long sweepsLeft = (long) MOST_SWEEPS_A_VALUE * diagonal.length;
    int previousTop = diagonal.length;
    boolean downward = true;
    for (int bottom = diagonal.length - 1; bottom > 0; ) {
      int top = bottom;
      while (top > 0 && !splitsAfter(top - 1)) {
        top--;
      }
      if (top == bottom) {
        bottom--;
        continue;
      }
      if (sweepsLeft-- == 0) {
        throw new FactorizationFailure("made the QR iteration fail to converge");
      }
      if (bottom < previousTop) {
        // A new part. Starting from its larger end keeps more digits of its small values.
        downward = Math.abs(diagonal[top]) >= Math.abs(diagonal[bottom]);
      }
      previousTop = top;
      sweep(downward ? top : bottom, downward ? bottom : top, downward ? 1 : -1);
    }
  }

  /** Whether a coupling is negligible, in which case it becomes zero. */
  private boolean splitsAfter(int i) {
    double bound = EPSILON * (Math.abs(diagonal[i]) + Math.abs(diagonal[i + 1]));
    if (Math.abs(beside[i]) <= Math.max(FLOOR, bound)) {
      beside[i] = 0;
    }
    return beside[i] == 0;
  }

  /** The positions on the diagonal, by ascending key. */
  final int[] orderBy(IntToDoubleFunction key) {
    return IntStream.range(0, diagonal.length)
        .boxed()
        .sorted(Comparator.comparingDouble(key::applyAsDouble))
        .mapToInt(Integer::intValue)
        .toArray();
  }
}
