package kindling.backend.cpu;

import static kindling.backend.cpu.simd.WinogradLoops.A;
import static kindling.backend.cpu.simd.WinogradLoops.B;

/** Winograd's transform of 3 × 3 filters to 6 × 6 points, and its transpose. */
final class WinogradFilters {
  /** So many values of each run go through both axes while they are in the first-level cache. */
  private static final int PIECE = 256;

  /** Six rows of three: a point's powers, over the product of its distances to the others. */
  private static final float[] FORWARD = new float[18];

  private static final float[] TRANSPOSED = new float[18];

  static {
    double[] points = {0, A, -A, B, -B};
    for (int p = 0; p < points.length; p++) {
      double factor = 1;
      for (int other = 0; other < points.length; other++) {
        factor /= other == p ? 1 : points[p] - points[other];
      }
      for (int tap = 0; tap < 3; tap++, factor *= points[p]) {
        FORWARD[3 * p + tap] = (float) factor;
        TRANSPOSED[6 * tap + p] = (float) factor;
      }
    }
    // The point at infinity takes the last tap alone.
    FORWARD[17] = 1;
    TRANSPOSED[17] = 1;
  }

  private WinogradFilters() {}

  /** From 9 runs, which lie {@code stride} apart, to 36 in their place: a range of each. */
  static void toPoints(float[] values, int stride, int start, int end) {
    transform(FORWARD, 3, 6, values, stride, values, 0, stride, start, end);
  }

  /** From the gradients by the 36 points to those by the 9 taps, which follow one another. */
  static void toTaps(float[] points, int stride, float[] out, int at, int n) {
    transform(TRANSPOSED, 6, 3, points, stride, out, at, n, 0, n);
  }

  private static void transform(
      float[] matrix,
      int from,
      int to,
      float[] x,
      int step,
      float[] out,
      int at,
      int stride,
      int start,
      int end) {
    float[] halfway = Scratch.array(Domains.FLOAT, 0, from * to * PIECE);
    int[] columns = new int[from];
    int[] rows = new int[from];
    for (int k = 0; k < from; k++) {
      columns[k] = k * from * step;
      rows[k] = k * PIECE;
    }
    for (int first = start, n; first < end; first += n) {
      n = Math.min(PIECE, end - first);
      for (int j = 0; j < from; j++) {
        for (int i = 0; i < to; i++) {
          WeightedSums.of(
              x,
              j * step + first,
              columns,
              0,
              matrix,
              i * from,
              from,
              0,
              halfway,
              (i * from + j) * PIECE,
              n);
        }
      }
      for (int i = 0; i < to; i++) {
        for (int j = 0; j < to; j++) {
          WeightedSums.of(
              halfway,
              i * from * PIECE,
              rows,
              0,
              matrix,
              j * from,
              from,
              0,
              out,
              at + (i * to + j) * stride + first,
              n);
        }
      }
    }
  }
}
