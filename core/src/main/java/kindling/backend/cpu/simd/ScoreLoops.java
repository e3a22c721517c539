package kindling.backend.cpu.simd;

import java.util.Arrays;

/**
 * Loops down the columns of attention's transposed scores, in scalar code. A row has one key's
 * scores for {@link #QUERIES} queries, and the rows are dense. These loops define the results:
 * {@link VectorScoreLoops} gives the same bits.
 */
public class ScoreLoops {
  /** Whole pairs of vectors. */
  public static final int QUERIES = Math.max(16, 2 * Provider.VECTOR_BITS / Float.SIZE);

  /** Each column's largest value that is not NaN. */
  public void largest(float[] x, int at, int rows, float[] out) {
    Arrays.fill(out, Float.NEGATIVE_INFINITY);
    for (int p = at; p < at + rows * QUERIES; p += QUERIES) {
      for (int j = 0; j < QUERIES; j++) out[j] = x[p + j] > out[j] ? x[p + j] : out[j];
    }
  }

  /** {@code (x + shift) * scale} with each column's own two, into rows {@code stride} apart. */
  public void shiftAndScale(
      float[] x, int at, int rows, float[] shifts, float[] scales, int to, int stride) {
    for (int p = at; p < at + rows * QUERIES; p += QUERIES, to += stride) {
      for (int j = 0; j < QUERIES; j++) x[to + j] = (x[p + j] + shifts[j]) * scales[j];
    }
  }
}
