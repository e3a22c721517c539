package kindling.backend.cpu.simd;

import static kindling.backend.cpu.simd.FloatFormulas.ROUNDER;

/**
 * The error function and the normal distribution in f32. The logarithm of either's tail is smooth
 * enough for one polynomial, so neither needs a branch. {@link VectorGaussian} takes the same steps
 * in the same order.
 */
public final class FloatGaussian {
  /** Beyond this, erf is one. */
  static final float ERF_HIGH = 4f;

  /** A minimax fit of {@code log(erfc(t)) / t} up to 4, for the relative error of erf. */
  static final float ERF_0 = -1.1283792f;

  static final float ERF_1 = -0.63661516f;
  static final float ERF_2 = -0.10282931f;
  static final float ERF_3 = 0.019380463f;
  static final float ERF_4 = -3.1061863E-4f;
  static final float ERF_5 = -0.0011598569f;
  static final float ERF_6 = 3.4270057E-4f;
  static final float ERF_7 = -3.4669138E-5f;

  /**
   * A minimax fit of {@code log2(erfc(t / √2)) / t} up to 6, for the absolute error of the tail.
   * Beyond that, where the tail is below 1e-9, the fit falls faster than the function.
   */
  static final float TAIL_0 = -1.1511083f;

  static final float TAIL_1 = -0.45917252f;
  static final float TAIL_2 = -0.052629653f;
  static final float TAIL_3 = 0.0072883884f;
  static final float TAIL_4 = -3.3000618E-4f;
  static final float TAIL_5 = -9.9368524E-5f;
  static final float TAIL_6 = 2.007892E-5f;
  static final float TAIL_7 = -1.1775837E-6f;

  /**
   * A minimax fit of {@code -density(t) / tail(t)} up to 6, for the absolute error of GELU's slope.
   */
  static final float HAZARD_0 = -0.79790217f;

  static final float HAZARD_1 = -0.63638395f;
  static final float HAZARD_2 = -0.110027485f;
  static final float HAZARD_3 = 0.021156022f;
  static final float HAZARD_4 = -0.001928406f;
  static final float HAZARD_5 = -6.975748E-5f;
  static final float HAZARD_6 = 2.200159E-5f;

  /** Beyond this the tail is zero, and the polynomial must not overflow. */
  static final float HAZARD_HIGH = 16f;

  /** A minimax fit of {@code 2^r} within a half of zero. */
  static final float TWO_0 = 1f;

  static final float TWO_1 = 0.693147f;
  static final float TWO_2 = 0.24022242f;
  static final float TWO_3 = 0.055507336f;
  static final float TWO_4 = 0.009671514f;
  static final float TWO_5 = 0.0013264725f;

  /** The power of two that {@link FloatFormulas#twoTo} turns into zero. */
  static final float VANISHING = -127f;

  private FloatGaussian() {}

  /** {@code -expm1(log(erfc(t)))}, which keeps its relative accuracy near zero. */
  static float erf(float x) {
    float t = Math.abs(x) > ERF_HIGH ? ERF_HIGH : Math.abs(x);
    float q = Math.fma(t, ERF_7, ERF_6);
    q = Math.fma(q, t, ERF_5);
    q = Math.fma(q, t, ERF_4);
    q = Math.fma(q, t, ERF_3);
    q = Math.fma(q, t, ERF_2);
    q = Math.fma(q, t, ERF_1);
    q = Math.fma(q, t, ERF_0);
    return Math.copySign(FloatFormulas.expm1Moderate(q * t), x);
  }

  /**
   * The binary logarithm of the probability that a standard normal value is above {@code |x|},
   * which is good to about 1e-7.
   */
  public static float logTail(float x) {
    float t = Math.abs(x);
    float q = Math.fma(t, TAIL_7, TAIL_6);
    q = Math.fma(q, t, TAIL_5);
    q = Math.fma(q, t, TAIL_4);
    q = Math.fma(q, t, TAIL_3);
    q = Math.fma(q, t, TAIL_2);
    q = Math.fma(q, t, TAIL_1);
    q = Math.fma(q, t, TAIL_0);
    return Math.fma(q, t, -1);
  }

  /** For an exponent of at most zero. What would be subnormal is mostly zero. */
  public static float twoToThe(float exponent) {
    float q = exponent < VANISHING ? VANISHING : exponent;
    float rounded = q + ROUNDER;
    float r = q - (rounded - ROUNDER);
    float p = Math.fma(r, TWO_5, TWO_4);
    p = Math.fma(p, r, TWO_3);
    p = Math.fma(p, r, TWO_2);
    p = Math.fma(p, r, TWO_1);
    p = Math.fma(p, r, TWO_0);
    return p * FloatFormulas.twoTo(rounded);
  }

  public static float gelu(float x, float tail) {
    return (x < 0 ? tail : 1 - tail) * x;
  }

  public static float geluSlope(float x, float tail) {
    float t = Math.abs(x) > HAZARD_HIGH ? HAZARD_HIGH : Math.abs(x);
    float h = Math.fma(t, HAZARD_6, HAZARD_5);
    h = Math.fma(h, t, HAZARD_4);
    h = Math.fma(h, t, HAZARD_3);
    h = Math.fma(h, t, HAZARD_2);
    h = Math.fma(h, t, HAZARD_1);
    h = Math.fma(h, t, HAZARD_0);
    // The last term makes the slope at infinity NaN, as it is in PyTorch.
    float left = Math.fma(Math.fma(h, t, 1), tail, x * 0);
    return x < 0 ? left : 1 - left;
  }
}
