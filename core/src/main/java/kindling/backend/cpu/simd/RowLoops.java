package kindling.backend.cpu.simd;

import java.util.Arrays;

/**
 * Sums along dense f32 runs, and the last pass of layer normalization, in scalar code. These loops
 * define the results: {@link VectorRowLoops} gives the same bits.
 */
public class RowLoops {
  /** A sum keeps this many running totals, whatever the vector width. */
  public static final int LANES = 32;

  private static final float[] NO_TOTALS = {};

  private static final ThreadLocal<float[]> TOTALS =
      ThreadLocal.withInitial(() -> new float[LANES]);

  /**
   * The sum of {@code x + shift}. Element i goes to total i mod 32; the totals are added by halves,
   * and then what is left over.
   */
  public final float sum(float[] x, int at, int n, float shift) {
    return sum(x, at, n, shift, n < LANES ? NO_TOTALS : TOTALS.get());
  }

  /** The sums of {@code count} runs that follow one another. */
  public final void sums(float[] x, int xAt, int n, int count, float[] out, int at) {
    float[] totals = TOTALS.get();
    for (int run = 0; run < count; run++) out[at + run] = sum(x, xAt + run * n, n, 0, totals);
  }

  private float sum(float[] x, int at, int n, float shift, float[] totals) {
    int body = n & -LANES;
    float sum = 0;
    if (body > 0) {
      sumLanes(x, at, body, shift, totals);
      sum = byHalves(totals);
    }
    for (int i = body; i < n; i++) sum += x[at + i] + shift;
    return sum;
  }

  /** The sum of the squares of {@code x + shift}, in the order of {@link #sum}. */
  public final float sumOfSquares(float[] x, int at, int n, float shift) {
    int body = n & -LANES;
    float sum = 0;
    if (body > 0) {
      float[] totals = TOTALS.get();
      squareLanes(x, at, body, shift, totals);
      sum = byHalves(totals);
    }
    for (int i = body; i < n; i++) sum += square(x[at + i] + shift);
    return sum;
  }

  private static float square(float x) {
    return x * x;
  }

  private static float byHalves(float[] t) {
    return ((eighth(t, 0) + eighth(t, 4)) + (eighth(t, 2) + eighth(t, 6)))
        + ((eighth(t, 1) + eighth(t, 5)) + (eighth(t, 3) + eighth(t, 7)));
  }

  private static float eighth(float[] t, int i) {
    return (t[i] + t[i + 16]) + (t[i + 8] + t[i + 24]);
  }

  public void sumLanes(float[] x, int at, int n, float shift, float[] totals) {
    Arrays.fill(totals, 0);
    for (int i = 0; i < n; i += LANES) {
      for (int lane = 0; lane < LANES; lane++) totals[lane] += x[at + i + lane] + shift;
    }
  }

  void squareLanes(float[] x, int at, int n, float shift, float[] totals) {
    Arrays.fill(totals, 0);
    for (int i = 0; i < n; i += LANES) {
      for (int lane = 0; lane < LANES; lane++) totals[lane] += square(x[at + i + lane] + shift);
    }
  }

  /**
   * {@code (x + shift) * scale * weight + bias} at the positions from {@code from} up to {@code n}.
   * The weight and the bias start their arrays.
   */
  public void normalize(
      float[] x,
      int xAt,
      float shift,
      float scale,
      float[] weight,
      float[] bias,
      float[] out,
      int at,
      int from,
      int n) {
    for (int i = from; i < n; i++) out[at + i] = (x[xAt + i] + shift) * scale * weight[i] + bias[i];
  }
}
