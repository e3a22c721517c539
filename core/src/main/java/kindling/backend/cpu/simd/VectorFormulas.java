package kindling.backend.cpu.simd;

import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LT;
import static kindling.backend.cpu.simd.FloatFormulas.EXP_HIGH;
import static kindling.backend.cpu.simd.FloatFormulas.EXP_LOW;
import static kindling.backend.cpu.simd.FloatFormulas.LN2_HIGH;
import static kindling.backend.cpu.simd.FloatFormulas.LN2_LOW;
import static kindling.backend.cpu.simd.FloatFormulas.LOG2_E;
import static kindling.backend.cpu.simd.FloatFormulas.NEGLIGIBLE;
import static kindling.backend.cpu.simd.FloatFormulas.ONE_BITS;
import static kindling.backend.cpu.simd.FloatFormulas.ROUNDER;
import static kindling.backend.cpu.simd.FloatFormulas.ROUNDER_BITS;
import static kindling.backend.cpu.simd.FloatFormulas.SQRT_HALF_BITS;
import static kindling.backend.cpu.simd.FloatFormulas.TANH_HIGH;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.VectorMask;
import jdk.incubator.vector.VectorSpecies;

/**
 * {@link FloatFormulas} over whole vectors. The loops repeat steps that the scalar forms share: a
 * helper that the JIT failed to inline would put every vector on the heap.
 */
public final class VectorFormulas {
  private static final VectorSpecies<Float> F = FloatVector.SPECIES_PREFERRED;

  /**
   * The vectors' exact class. The JIT inlines the last calls of a long method late, and must then
   * guess the class of their results. A busy JVM may stop guessing, and box them. A cast to this
   * class makes the guess unnecessary.
   */
  private static final Class<? extends FloatVector> EXACT = FloatVector.zero(F).getClass();

  private VectorFormulas() {}

  public static void exp(float[] in, int inAt, float[] out, int at, int count) {
    for (int i = 0; i < count; i += F.length()) {
      FloatVector x = FloatVector.fromArray(F, in, inAt + i);
      x = x.blend(EXP_LOW, x.compare(LT, EXP_LOW)).blend(EXP_HIGH, x.compare(GT, EXP_HIGH));
      FloatVector rounded = x.fma(LOG2_E, ROUNDER);
      FloatVector whole = rounded.sub(ROUNDER);
      FloatVector r = whole.fma(FloatVector.broadcast(F, -LN2_HIGH), x);
      r = whole.fma(FloatVector.broadcast(F, -LN2_LOW), r);
      FloatVector p = r.fma(1f / 5040, 1f / 720);
      p = p.fma(r, FloatVector.broadcast(F, 1f / 120));
      p = p.fma(r, FloatVector.broadcast(F, 1f / 24));
      p = p.fma(r, FloatVector.broadcast(F, 1f / 6));
      p = p.fma(r, FloatVector.broadcast(F, 0.5f));
      p = p.fma(r.mul(r), r).add(1);
      IntVector n = rounded.reinterpretAsInts().sub(ROUNDER_BITS);
      IntVector half = n.lanewise(ASHR, 1);
      p = EXACT.cast(p.mul(half.lanewise(LSHL, 23).add(ONE_BITS).reinterpretAsFloats()));
      EXACT
          .cast(p.mul(n.sub(half).lanewise(LSHL, 23).add(ONE_BITS).reinterpretAsFloats()))
          .intoArray(out, at + i);
    }
  }

  public static void tanh(float[] in, int inAt, float[] out, int at, int count) {
    for (int i = 0; i < count; i += F.length()) {
      FloatVector value = FloatVector.fromArray(F, in, inAt + i);
      FloatVector x = value.abs();
      x = x.blend(TANH_HIGH, x.compare(GT, TANH_HIGH)).mul(2);
      FloatVector rounded = x.fma(LOG2_E, ROUNDER);
      FloatVector whole = rounded.sub(ROUNDER);
      FloatVector r = whole.fma(FloatVector.broadcast(F, -LN2_HIGH), x);
      r = whole.fma(FloatVector.broadcast(F, -LN2_LOW), r);
      FloatVector p = r.fma(1f / 5040, 1f / 720);
      p = p.fma(r, FloatVector.broadcast(F, 1f / 120));
      p = p.fma(r, FloatVector.broadcast(F, 1f / 24));
      p = p.fma(r, FloatVector.broadcast(F, 1f / 6));
      p = p.fma(r, FloatVector.broadcast(F, 0.5f));
      FloatVector power =
          rounded.reinterpretAsInts().lanewise(LSHL, 23).add(ONE_BITS).reinterpretAsFloats();
      FloatVector e = p.fma(r.mul(r), r).fma(power, power.sub(1));
      IntVector sign = value.reinterpretAsInts().and(Integer.MIN_VALUE);
      EXACT
          .cast(e.div(e.add(2)).reinterpretAsInts().or(sign).reinterpretAsFloats())
          .intoArray(out, at + i);
    }
  }

  public static void sigmoid(float[] in, int inAt, float[] out, int at, int count) {
    for (int i = 0; i < count; i += F.length()) {
      FloatVector x = FloatVector.fromArray(F, in, inAt + i).neg();
      x = x.blend(NEGLIGIBLE, x.compare(LT, NEGLIGIBLE)).blend(EXP_HIGH, x.compare(GT, EXP_HIGH));
      FloatVector rounded = x.fma(LOG2_E, ROUNDER);
      FloatVector whole = rounded.sub(ROUNDER);
      FloatVector r = whole.fma(FloatVector.broadcast(F, -LN2_HIGH), x);
      r = whole.fma(FloatVector.broadcast(F, -LN2_LOW), r);
      FloatVector p = r.fma(1f / 5040, 1f / 720);
      p = p.fma(r, FloatVector.broadcast(F, 1f / 120));
      p = p.fma(r, FloatVector.broadcast(F, 1f / 24));
      p = p.fma(r, FloatVector.broadcast(F, 1f / 6));
      p = p.fma(r, FloatVector.broadcast(F, 0.5f));
      FloatVector power =
          EXACT.cast(
              rounded.reinterpretAsInts().lanewise(LSHL, 23).add(ONE_BITS).reinterpretAsFloats());
      FloatVector one = FloatVector.broadcast(F, 1f);
      p = EXACT.cast(p.fma(r.mul(r), r).add(one));
      EXACT.cast(one.div(p.fma(power, one))).intoArray(out, at + i);
    }
  }

  /** {@code powers} holds the exp of each input, from index zero. */
  public static void expm1(float[] in, int inAt, float[] powers, float[] out, int at, int count) {
    for (int i = 0; i < count; i += F.length()) {
      FloatVector x = FloatVector.fromArray(F, in, inAt + i);
      FloatVector far = FloatVector.fromArray(F, powers, i).sub(1);
      VectorMask<Float> moderate = x.abs().compare(LT, -NEGLIGIBLE);
      IntVector sign = x.reinterpretAsInts().and(Integer.MIN_VALUE);
      FloatVector rounded = x.fma(LOG2_E, ROUNDER);
      FloatVector whole = rounded.sub(ROUNDER);
      FloatVector r = whole.fma(FloatVector.broadcast(F, -LN2_HIGH), x);
      r = whole.fma(FloatVector.broadcast(F, -LN2_LOW), r);
      FloatVector p = r.fma(1f / 5040, 1f / 720);
      p = p.fma(r, FloatVector.broadcast(F, 1f / 120));
      p = p.fma(r, FloatVector.broadcast(F, 1f / 24));
      p = p.fma(r, FloatVector.broadcast(F, 1f / 6));
      p = p.fma(r, FloatVector.broadcast(F, 0.5f));
      FloatVector power =
          EXACT.cast(
              rounded.reinterpretAsInts().lanewise(LSHL, 23).add(ONE_BITS).reinterpretAsFloats());
      FloatVector near = EXACT.cast(p.fma(r.mul(r), r).fma(power, power.sub(1)));
      near = EXACT.cast(near.reinterpretAsInts().or(sign).reinterpretAsFloats());
      EXACT.cast(far.blend(near, moderate)).intoArray(out, at + i);
    }
  }

  /** {@code logs} holds {@code log(1 + x)} for each input, from index zero. */
  public static void log1p(float[] in, int inAt, float[] logs, float[] out, int at, int count) {
    for (int i = 0; i < count; i += F.length()) {
      FloatVector x = FloatVector.fromArray(F, in, inAt + i);
      FloatVector log = FloatVector.fromArray(F, logs, i);
      FloatVector sum = x.add(1);
      FloatVector corrected = log.add(x.sub(sum.sub(1)).div(sum));
      log = EXACT.cast(log.blend(corrected, log.abs().compare(LT, Float.POSITIVE_INFINITY)));
      EXACT.cast(log.blend(x, sum.eq(1))).intoArray(out, at + i);
    }
  }

  public static void log(float[] in, int inAt, float[] out, int at, int count) {
    for (int i = 0; i < count; i += F.length()) {
      FloatVector x = FloatVector.fromArray(F, in, inAt + i);
      VectorMask<Float> subnormal = x.compare(LT, Float.MIN_NORMAL);
      IntVector bits = x.blend(x.mul(0x1p23f), subnormal).reinterpretAsInts();
      IntVector exponent = bits.sub(SQRT_HALF_BITS).lanewise(ASHR, 23);
      FloatVector m = bits.sub(exponent.lanewise(LSHL, 23)).reinterpretAsFloats();
      FloatVector n = exponent.add(ROUNDER_BITS).reinterpretAsFloats().sub(ROUNDER);
      n = n.blend(n.sub(23), subnormal);
      FloatVector s = m.sub(1).div(m.add(1));
      FloatVector z = s.mul(s);
      FloatVector p = z.fma(2f / 9, 2f / 7);
      p = p.fma(z, FloatVector.broadcast(F, 2f / 5));
      p = p.fma(z, FloatVector.broadcast(F, 2f / 3));
      p = n.fma(FloatVector.broadcast(F, LN2_HIGH), p.mul(z).fma(s, n.mul(LN2_LOW)).add(s.add(s)));
      p = EXACT.cast(x.blend(p, x.compare(LT, Float.POSITIVE_INFINITY)));
      p = EXACT.cast(p.blend(Float.NEGATIVE_INFINITY, x.eq(0)));
      EXACT.cast(p.blend(Float.NaN, x.compare(LT, 0f))).intoArray(out, at + i);
    }
  }
}
