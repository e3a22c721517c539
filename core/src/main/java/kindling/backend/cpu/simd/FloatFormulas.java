package kindling.backend.cpu.simd;

import kindling.backend.Binary;
import kindling.backend.Unary;

/**
 * The f32 functions that are polynomials of our own, good to a few units in the last place. {@link
 * VectorFormulas} takes the same steps in the same order.
 */
public final class FloatFormulas {
  static final double LN2 = 0.6931471805599453;
  public static final float LOG2_E = 1.442695f;

  /** ln 2 in two parts; the first has few enough bits that its multiples are exact. */
  static final float LN2_HIGH = 0x1.62ep-1f;

  static final float LN2_LOW = (float) (LN2 - LN2_HIGH);

  /** Adding this rounds to an integer, which is left in the low bits. */
  static final float ROUNDER = 0x1.8p23f;

  static final int ROUNDER_BITS = 0x4B400000;
  static final int ONE_BITS = 0x3F800000;
  static final int SQRT_HALF_BITS = 0x3F3504F3;

  /** Beyond these, exp is zero or infinite, and tanh is one. */
  static final float EXP_LOW = -104.5f;

  static final float EXP_HIGH = 89f;
  static final float TANH_HIGH = 10f;

  /** Below this, exp is lost when added to one. */
  static final float NEGLIGIBLE = -20f;

  /** Up to this, π / 2 in two doubles reduces an angle accurately. */
  private static final float TURNS_HIGH = 1e9f;

  private static final double HALF_PI_LOW = 6.123233995736766e-17;

  private FloatFormulas() {}

  public static float of(Unary function, float x) {
    return switch (function) {
      case EXP -> exp(x);
      case EXPM1 -> expm1(x);
      case LOG -> log(x);
      case LOG1P -> log1p(x);
      case RSQRT -> 1 / (float) Math.sqrt(x);
      case SIN -> isOrdinaryAngle(x) ? (float) sine(x, 0) : (float) StrictMath.sin(x);
      case COS -> isOrdinaryAngle(x) ? (float) sine(x, 1) : (float) StrictMath.cos(x);
      case ERF -> FloatGaussian.erf(x);
      case TANH -> tanh(x);
      case SIGMOID -> sigmoid(x);
      case HARDSIGMOID -> relu6(x + 3) / 6;
      case HARDSWISH -> x * (relu6(x + 3) / 6);
      default -> (float) Formulas.of(function, (double) x);
    };
  }

  public static float of(Binary function, float a, float b) {
    return switch (function) {
      case TRUNC_DIV -> (float) Formulas.truncated(a / b);

      case TANH_GRADIENT -> a * (1 - b * b);
      case SIGMOID_GRADIENT -> a * (1 - b) * b;
      case HARDSWISH_GRADIENT -> b <= -3 ? 0 : b < 3 ? a * (b / 3 + 0.5f) : a;
      // Rounding an f64 sum, product or quotient of floats gives exactly the f32 one.
      default -> (float) Formulas.of(function, (double) a, (double) b);
    };
  }

  /**
   * {@code 2^n * exp(r)} for {@code x = n ln 2 + r}. The power is applied in halves, to reach
   * subnormals.
   */
  static float exp(float value) {
    float x = value < EXP_LOW ? EXP_LOW : value > EXP_HIGH ? EXP_HIGH : value;
    float rounded = Math.fma(x, LOG2_E, ROUNDER);
    float p = expm1Reduced(x, rounded - ROUNDER) + 1;
    int n = Float.floatToRawIntBits(rounded) - ROUNDER_BITS;
    int half = n >> 1;
    return p
        * Float.intBitsToFloat((half << 23) + ONE_BITS)
        * Float.intBitsToFloat(((n - half) << 23) + ONE_BITS);
  }

  /** {@code e / (e + 2)} for {@code e = expm1(2|x|)}, which cancels nowhere. */
  static float tanh(float value) {
    float magnitude = Math.abs(value);
    float e = expm1Moderate((magnitude > TANH_HIGH ? TANH_HIGH : magnitude) * 2);
    return Math.copySign(e / (e + 2), value);
  }

  /** At {@link #EXP_HIGH} the power of two is infinite, and so the result is zero. */
  static float sigmoid(float value) {
    float x = -value < NEGLIGIBLE ? NEGLIGIBLE : -value > EXP_HIGH ? EXP_HIGH : -value;
    float rounded = Math.fma(x, LOG2_E, ROUNDER);
    return 1 / Math.fma(expm1Reduced(x, rounded - ROUNDER) + 1, twoTo(rounded), 1);
  }

  private static float relu6(float x) {
    return x < 0 ? 0 : x > 6 ? 6 : x;
  }

  private static float expm1(float x) {
    return Math.abs(x) < -NEGLIGIBLE ? Math.copySign(expm1Moderate(x), x) : exp(x) - 1;
  }

  /** For an argument whose exp is a normal number. */
  static float expm1Moderate(float x) {
    float rounded = Math.fma(x, LOG2_E, ROUNDER);
    float power = twoTo(rounded);
    return Math.fma(expm1Reduced(x, rounded - ROUNDER), power, power - 1);
  }

  /** Two to the integer that adding {@link #ROUNDER} left; zero at -127 and infinite at 128. */
  static float twoTo(float rounded) {
    return Float.intBitsToFloat((Float.floatToRawIntBits(rounded) << 23) + ONE_BITS);
  }

  /** The logarithm of the rounded sum, corrected by what the rounding lost. */
  private static float log1p(float x) {
    float sum = x + 1;
    boolean ordinary = sum > 0 && sum < Float.POSITIVE_INFINITY;
    return sum == 1 ? x : ordinary ? log(sum) + (x - (sum - 1)) / sum : log(sum);
  }

  private static boolean isOrdinaryAngle(float x) {
    return Math.abs(x) < TURNS_HIGH && x != 0;
  }

  /** SIN or COS of a run. The JIT vectorizes the middle loop, which has doubles alone. */
  public static void sines(
      Unary function, float[] x, int xAt, double[] work, float[] out, int at, int n) {
    double quarters = function == Unary.SIN ? 0 : 1;
    for (int i = 0; i < n; i++) work[i] = x[xAt + i];
    for (int i = 0; i < n; i++) work[i] = sine(work[i], quarters);
    for (int i = 0; i < n; i++) {
      out[at + i] = isOrdinaryAngle(x[xAt + i]) ? (float) work[i] : of(function, x[xAt + i]);
    }
  }

  /** {@code sin(x + quarters * π / 2)}, by Taylor's series about the nearest multiple of π. */
  private static double sine(double x, double quarters) {
    double turns = Math.rint(Math.fma(x, 1 / Math.PI, 0.5 * quarters));
    double k = quarters - 2 * turns;
    double r = Math.fma(k, HALF_PI_LOW, Math.fma(k, Math.PI / 2, x));
    double z = r * r;
    double p = Math.fma(z, 1.0 / 6227020800L, -1.0 / 39916800);
    p = Math.fma(p, z, 1.0 / 362880);
    p = Math.fma(p, z, -1.0 / 5040);
    p = Math.fma(p, z, 1.0 / 120);
    p = Math.fma(p, z, -1.0 / 6);
    double odd = Math.abs(Math.fma(Math.rint(0.5 * turns), -2, turns));
    return Math.fma(p, z * r, r) * Math.fma(odd, -2, 1);
  }

  /** {@code exp(x - n ln 2) - 1} by Taylor's series, for an argument within ln 2 / 2 of zero. */
  private static float expm1Reduced(float x, float n) {
    float r = Math.fma(n, -LN2_LOW, Math.fma(n, -LN2_HIGH, x));
    float p = Math.fma(r, 1f / 5040, 1f / 720);
    p = Math.fma(p, r, 1f / 120);
    p = Math.fma(p, r, 1f / 24);
    p = Math.fma(p, r, 1f / 6);
    p = Math.fma(p, r, 0.5f);
    return Math.fma(p, r * r, r);
  }

  /** {@code n ln 2 + 2 atanh((m - 1) / (m + 1))} for {@code x = 2^n m}, with m within √2 of one. */
  public static float log(float x) {
    if (!(x > 0 && x < Float.POSITIVE_INFINITY)) {
      return x == 0 ? Float.NEGATIVE_INFINITY : x < 0 ? Float.NaN : x;
    }
    boolean subnormal = x < Float.MIN_NORMAL;
    int bits = Float.floatToRawIntBits(subnormal ? x * 0x1p23f : x);
    int exponent = (bits - SQRT_HALF_BITS) >> 23;
    float m = Float.intBitsToFloat(bits - (exponent << 23));
    float n = subnormal ? exponent - 23 : exponent;
    float s = (m - 1) / (m + 1);
    float z = s * s;
    float p = Math.fma(z, 2f / 9, 2f / 7);
    p = Math.fma(p, z, 2f / 5);
    p = Math.fma(p, z, 2f / 3);
    return Math.fma(n, LN2_HIGH, Math.fma(p * z, s, n * LN2_LOW) + (s + s));
  }
}
