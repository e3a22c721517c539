package kindling.backend.cpu;

import static kindling.backend.cpu.Domains.FLOAT;
import static kindling.backend.cpu.Domains.SCORES;
import static kindling.backend.cpu.simd.ScoreLoops.QUERIES;

import java.util.Arrays;
import kindling.backend.Binary;
import kindling.backend.cpu.simd.FloatFormulas;
import kindling.backend.cpu.simd.RowLoops;

/**
 * Softmax and its gradient on blocks of transposed scores, which lie in one array. Each query has a
 * lane of a vector, so no step waits for a sum across lanes. The results have the bits that {@link
 * AttentionKernels} gives along rows. For one thread.
 */
final class ScoreColumns {
  /** As shifts and scales, these leave every value as it is. */
  private static final float[] NO_SHIFTS = filled(-0f);

  private static final float[] ONES = filled(1);

  private final float[] x;
  private final float[] scales;
  private final float[] binaryScales;
  private final float[] columns = new float[QUERIES];
  private final float[] totals = new float[RowLoops.LANES * QUERIES];

  ScoreColumns(float[] x, float scale) {
    this.x = x;
    scales = filled(scale);
    binaryScales = filled(scale * FloatFormulas.LOG2_E);
  }

  private static float[] filled(float value) {
    float[] values = new float[QUERIES];
    Arrays.fill(values, value);
    return values;
  }

  /** In place. A column whose scores are all minus infinity gets zeros. */
  void softmax(int at, int keys) {
    SCORES.largest(x, at, keys, columns);
    for (int j = 0; j < QUERIES; j++) {
      columns[j] = columns[j] == Float.NEGATIVE_INFINITY ? 0 : -columns[j];
    }
    SCORES.shiftAndScale(x, at, keys, columns, binaryScales, at, QUERIES);
    FLOAT.twoToThe(x, at, 0, 1, x, at, keys * QUERIES);
    sum(at, keys);
    for (int j = 0; j < QUERIES; j++) columns[j] = totals[j] == 0 ? 0 : 1 / totals[j];
    SCORES.shiftAndScale(x, at, keys, NO_SHIFTS, columns, at, QUERIES);
  }

  /** Turns the gradient by some weights into that by their scores, with a spare block. */
  void gradient(int at, int weights, int spare, int keys) {
    FLOAT.map(Binary.MUL, x, at, x, weights, x, spare, keys * QUERIES);
    sum(spare, keys);
    for (int j = 0; j < QUERIES; j++) columns[j] = -totals[j];
    SCORES.shiftAndScale(x, at, keys, columns, scales, at, QUERIES);
    FLOAT.map(Binary.MUL, x, at, x, weights, x, at, keys * QUERIES);
  }

  void copy(int at, int keys, int to, int stride) {
    SCORES.shiftAndScale(x, at, keys, NO_SHIFTS, ONES, to, stride);
  }

  /** Leaves the columns' sums at the start of the totals, in the order of {@link RowLoops#sum}. */
  private void sum(int at, int keys) {
    Arrays.fill(totals, 0);
    for (int done = 0, n = keys * QUERIES; done < n; done += totals.length) {
      Pixels.add(x, at + done, totals, 0, Math.min(totals.length, n - done));
    }
    for (int half = totals.length / 2; half >= QUERIES; half /= 2) {
      Pixels.add(totals, half, totals, 0, half);
    }
  }
}
