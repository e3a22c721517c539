package kindling.backend.cpu;

import kindling.backend.Unary;

/**
 * The f32 functions that are polynomials of our own, good to a few units in the last place. {@link
 * VectorFormulas} takes the same steps in the same order.
 */
final class FloatFormulas {
  static final float LOG2_E = 1.442695f;

  /** ln 2 in two parts; the first has few enough bits that its multiples are exact. */
  static final float LN2_HIGH = 0x1.62ep-1f;

  static final float LN2_LOW = (float) (0.6931471805599453 - LN2_HIGH);

  /** Adding this rounds to an integer, which is left in the low bits. */
  static final float ROUNDER = 0x1.8p23f;

  static final int ROUNDER_BITS = 0x4B400000;
  static final int ONE_BITS = 0x3F800000;
  static final int SQRT_HALF_BITS = 0x3F3504F3;

  /** Beyond these, exp is zero or infinite, and tanh is one. */
  static final float EXP_LOW = -104.5f;

  static final float EXP_HIGH = 89f;
  static final float TANH_HIGH = 10f;

  private FloatFormulas() {}

  static float of(Unary function, float x) {
    return switch (function) {
      case EXP -> exp(x);
      case LOG -> log(x);
      case TANH -> tanh(x);
      default -> (float) Formulas.of(function, (double) x);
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
    float x = (magnitude > TANH_HIGH ? TANH_HIGH : magnitude) * 2;
    float rounded = Math.fma(x, LOG2_E, ROUNDER);
    float power = Float.intBitsToFloat((Float.floatToRawIntBits(rounded) << 23) + ONE_BITS);
    float e = Math.fma(expm1Reduced(x, rounded - ROUNDER), power, power - 1);
    return Math.copySign(e / (e + 2), value);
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
  static float log(float x) {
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
