package kindling.backend.cpu.simd;

/**
 * The loops of matrix factorizations over dense runs, in scalar code. These loops define the
 * results: {@link VectorColumnLoops} gives the same bits.
 */
public class ColumnLoops {
  /** A dot product keeps this many running totals, whatever the vector width. */
  static final int FLOAT_LANES = 32;

  static final int DOUBLE_LANES = 16;

  /** The number of totals of each product in {@link #addDotGrid}. */
  public static final int GRID_LANES = 16;

  /** Term i goes to total i mod 32. The totals are added by halves, and then what is left over. */
  public final float dot(float[] x, int xAt, float[] y, int yAt, int n) {
    int body = n & -FLOAT_LANES;
    float sum = 0;
    if (body > 0) {
      float[] totals = new float[FLOAT_LANES];
      dotLanes(x, xAt, y, yAt, body, totals);
      for (int half = FLOAT_LANES / 2; half > 0; half /= 2) {
        for (int i = 0; i < half; i++) totals[i] += totals[i + half];
      }
      sum = totals[0];
    }
    for (int i = body; i < n; i++) sum = Math.fma(x[xAt + i], y[yAt + i], sum);
    return sum;
  }

  /** As for floats, with 16 totals. */
  public final double dot(double[] x, int xAt, double[] y, int yAt, int n) {
    int body = n & -DOUBLE_LANES;
    double sum = 0;
    if (body > 0) {
      double[] totals = new double[DOUBLE_LANES];
      dotLanes(x, xAt, y, yAt, body, totals);
      for (int half = DOUBLE_LANES / 2; half > 0; half /= 2) {
        for (int i = 0; i < half; i++) totals[i] += totals[i + half];
      }
      sum = totals[0];
    }
    for (int i = body; i < n; i++) sum = Math.fma(x[xAt + i], y[yAt + i], sum);
    return sum;
  }

  void dotLanes(float[] x, int xAt, float[] y, int yAt, int n, float[] totals) {
    for (int i = 0; i < n; i += FLOAT_LANES) {
      for (int lane = 0; lane < FLOAT_LANES; lane++) {
        totals[lane] = Math.fma(x[xAt + i + lane], y[yAt + i + lane], totals[lane]);
      }
    }
  }

  void dotLanes(double[] x, int xAt, double[] y, int yAt, int n, double[] totals) {
    for (int i = 0; i < n; i += DOUBLE_LANES) {
      for (int lane = 0; lane < DOUBLE_LANES; lane++) {
        totals[lane] = Math.fma(x[xAt + i + lane], y[yAt + i + lane], totals[lane]);
      }
    }
  }

  /**
   * Adds to the dot products of four runs of {@code x} with two runs of {@code y}. Each product has
   * {@link #GRID_LANES} totals, into which its terms go by turns; {@code n} is a multiple of their
   * number. The totals of x's run i and y's run j are in place {@code 4 j + i} from {@code at}.
   */
  public void addDotGrid(
      float[] x,
      int xAt,
      int xPitch,
      float[] y,
      int yAt,
      int yPitch,
      int n,
      float[] totals,
      int at) {
    for (int place = 0; place < 8; place++) {
      int left = xAt + place % 4 * xPitch;
      int right = yAt + place / 4 * yPitch;
      float[] sums = new float[GRID_LANES];
      for (int i = 0; i < n; i += GRID_LANES) {
        for (int lane = 0; lane < GRID_LANES; lane++) {
          sums[lane] = Math.fma(x[left + i + lane], y[right + i + lane], sums[lane]);
        }
      }
      for (int lane = 0; lane < GRID_LANES; lane++)
        totals[at + place * GRID_LANES + lane] += sums[lane];
    }
  }

  /** {@code y += factor * x}, with one rounding. */
  public void addScaled(float factor, float[] x, int xAt, float[] y, int yAt, int n) {
    for (int i = 0; i < n; i++) y[yAt + i] = Math.fma(x[xAt + i], factor, y[yAt + i]);
  }

  public void addScaled(double factor, double[] x, int xAt, double[] y, int yAt, int n) {
    for (int i = 0; i < n; i++) y[yAt + i] = Math.fma(x[xAt + i], factor, y[yAt + i]);
  }

  public void scale(float factor, float[] x, int at, int n) {
    for (int i = 0; i < n; i++) x[at + i] *= factor;
  }

  public void scale(double factor, double[] x, int at, int n) {
    for (int i = 0; i < n; i++) x[at + i] *= factor;
  }

  /** The length of the runs that {@link #rotate} works on. */
  public int rotatedLength() {
    return 16;
  }

  /**
   * Applies a chain of plane rotations. The first turns the run p at {@code x[at]} and the run q
   * that is {@code step} further into {@code c p + s q} and {@code c q - s p}. The next one starts
   * from q.
   *
   * @param turns a cosine and a sine for each rotation, from index {@code from} up to {@code to}
   */
  public void rotate(double[] x, int at, int step, double[] turns, int from, int to) {
    int length = rotatedLength();
    for (int turn = from, run = at; turn < to; turn += 2, run += step) {
      double c = turns[turn];
      double s = turns[turn + 1];
      for (int i = run; i < run + length; i++) {
        double p = x[i];
        double q = x[i + step];
        x[i] = Math.fma(p, c, q * s);
        x[i + step] = Math.fma(p, -s, q * c);
      }
    }
  }
}
