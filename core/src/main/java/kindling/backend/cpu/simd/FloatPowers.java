package kindling.backend.cpu.simd;

import static kindling.backend.cpu.simd.FloatFormulas.LN2;

import kindling.backend.Binary;

/**
 * The f32 power, as {@code exp(b log |a|)} in f64, which has digits to spare. It is cut into short
 * loops, since the JIT vectorizes only those, and only if they have doubles alone. For one thread.
 */
public final class FloatPowers {
  private static final long SQRT_HALF_BITS = Double.doubleToRawLongBits(Math.sqrt(0.5));
  private static final int FRACTION_BITS = 52;

  /** Beyond this exponent of e, the result as a float is zero or infinite. */
  private static final double BOUND = 110;

  private final double[] values;
  private final double[] twos;
  private final double[] exponents;
  private final double[] series;

  /** For runs of up to this length. */
  public FloatPowers(int longest) {
    values = new double[longest];
    twos = new double[longest];
    exponents = new double[longest];
    series = new double[longest];
  }

  public void of(float[] a, int aAt, float[] b, int bAt, float[] out, int at, int n) {
    split(a, aAt, b, bAt, n);
    ratios(values, n);
    atanhSeries(values, series, n);
    logarithms(values, series, twos, exponents, n);
    reduce(values, twos, n);
    expSeries(values, series, n);
    finishExp(values, series, n);
    join(a, aAt, b, bAt, out, at, n);
  }

  /** Each base's size as a power of two, times a value within √2 of one. */
  private void split(float[] a, int aAt, float[] b, int bAt, int n) {
    for (int i = 0; i < n; i++) {
      long bits = Double.doubleToRawLongBits(Math.abs(a[aAt + i]));
      long power = (bits - SQRT_HALF_BITS) >> FRACTION_BITS;
      values[i] = Double.longBitsToDouble(bits - (power << FRACTION_BITS));
      twos[i] = (double) power;
      exponents[i] = b[bAt + i];
    }
  }

  /** The logarithm of m is {@code 2 atanh((m - 1) / (m + 1))}. */
  private static void ratios(double[] x, int n) {
    for (int i = 0; i < n; i++) x[i] = (x[i] - 1) / (x[i] + 1);
  }

  private static void atanhSeries(double[] x, double[] out, int n) {
    for (int i = 0; i < n; i++) {
      double z = x[i] * x[i];
      double p = Math.fma(Math.fma(z, 2.0 / 15, 2.0 / 13), z, 2.0 / 11);
      p = Math.fma(Math.fma(p, z, 2.0 / 9), z, 2.0 / 7);
      out[i] = Math.fma(Math.fma(Math.fma(p, z, 2.0 / 5), z, 2.0 / 3), z, 2);
    }
  }

  private static void logarithms(double[] x, double[] series, double[] twos, double[] b, int n) {
    for (int i = 0; i < n; i++) {
      x[i] = Math.max(-BOUND, Math.min(BOUND, b[i] * Math.fma(twos[i], LN2, series[i] * x[i])));
    }
  }

  /** Takes out the nearest multiple of ln 2. */
  private static void reduce(double[] x, double[] twos, int n) {
    for (int i = 0; i < n; i++) twos[i] = Math.rint(x[i] * (1 / LN2));
    for (int i = 0; i < n; i++) x[i] = Math.fma(twos[i], -LN2, x[i]);
  }

  /** The later terms of Taylor's series, which is good to 11 digits. */
  private static void expSeries(double[] x, double[] out, int n) {
    for (int i = 0; i < n; i++) {
      double p = Math.fma(Math.fma(x[i], 1.0 / 362880, 1.0 / 40320), x[i], 1.0 / 5040);
      out[i] = Math.fma(Math.fma(p, x[i], 1.0 / 720), x[i], 1.0 / 120);
    }
  }

  private static void finishExp(double[] x, double[] series, int n) {
    for (int i = 0; i < n; i++) {
      double p = Math.fma(Math.fma(series[i], x[i], 1.0 / 24), x[i], 1.0 / 6);
      series[i] = Math.fma(Math.fma(Math.fma(p, x[i], 0.5), x[i], 1), x[i], 1);
    }
  }

  private void join(float[] a, int aAt, float[] b, int bAt, float[] out, int at, int n) {
    for (int i = 0; i < n; i++) {
      // Adding this leaves the biased exponent in the low bits.
      long power = Double.doubleToRawLongBits(twos[i] + (0x1.8p52 + 1023)) << FRACTION_BITS;
      float size = (float) (series[i] * Double.longBitsToDouble(power));
      float base = a[aAt + i];
      float exponent = b[bAt + i];
      boolean ordinary = base > 0 && Float.isFinite(base) && Float.isFinite(exponent);
      out[at + i] = ordinary ? size : special(base, exponent, size);
    }
  }

  /** StrictMath's pow allocates on every call, so negative bases do without it where they can. */
  private static float special(float a, float b, float size) {
    if (Float.isFinite(a) && Float.isFinite(b) && a < 0 && b == Math.rint(b)) {
      return b / 2.0 == Math.rint(b / 2.0) ? size : -size;
    }
    return (float) Formulas.of(Binary.POW, (double) a, (double) b);
  }
}
