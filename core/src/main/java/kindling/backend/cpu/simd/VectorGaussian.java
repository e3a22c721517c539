package kindling.backend.cpu.simd;

import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LT;
import static kindling.backend.cpu.simd.FloatFormulas.LN2_HIGH;
import static kindling.backend.cpu.simd.FloatFormulas.LN2_LOW;
import static kindling.backend.cpu.simd.FloatFormulas.LOG2_E;
import static kindling.backend.cpu.simd.FloatFormulas.ONE_BITS;
import static kindling.backend.cpu.simd.FloatFormulas.ROUNDER;
import static kindling.backend.cpu.simd.FloatGaussian.ERF_0;
import static kindling.backend.cpu.simd.FloatGaussian.ERF_1;
import static kindling.backend.cpu.simd.FloatGaussian.ERF_2;
import static kindling.backend.cpu.simd.FloatGaussian.ERF_3;
import static kindling.backend.cpu.simd.FloatGaussian.ERF_4;
import static kindling.backend.cpu.simd.FloatGaussian.ERF_5;
import static kindling.backend.cpu.simd.FloatGaussian.ERF_6;
import static kindling.backend.cpu.simd.FloatGaussian.ERF_7;
import static kindling.backend.cpu.simd.FloatGaussian.ERF_HIGH;
import static kindling.backend.cpu.simd.FloatGaussian.HAZARD_0;
import static kindling.backend.cpu.simd.FloatGaussian.HAZARD_1;
import static kindling.backend.cpu.simd.FloatGaussian.HAZARD_2;
import static kindling.backend.cpu.simd.FloatGaussian.HAZARD_3;
import static kindling.backend.cpu.simd.FloatGaussian.HAZARD_4;
import static kindling.backend.cpu.simd.FloatGaussian.HAZARD_5;
import static kindling.backend.cpu.simd.FloatGaussian.HAZARD_6;
import static kindling.backend.cpu.simd.FloatGaussian.HAZARD_HIGH;
import static kindling.backend.cpu.simd.FloatGaussian.TAIL_0;
import static kindling.backend.cpu.simd.FloatGaussian.TAIL_1;
import static kindling.backend.cpu.simd.FloatGaussian.TAIL_2;
import static kindling.backend.cpu.simd.FloatGaussian.TAIL_3;
import static kindling.backend.cpu.simd.FloatGaussian.TAIL_4;
import static kindling.backend.cpu.simd.FloatGaussian.TAIL_5;
import static kindling.backend.cpu.simd.FloatGaussian.TAIL_6;
import static kindling.backend.cpu.simd.FloatGaussian.TAIL_7;
import static kindling.backend.cpu.simd.FloatGaussian.TWO_0;
import static kindling.backend.cpu.simd.FloatGaussian.TWO_1;
import static kindling.backend.cpu.simd.FloatGaussian.TWO_2;
import static kindling.backend.cpu.simd.FloatGaussian.TWO_3;
import static kindling.backend.cpu.simd.FloatGaussian.TWO_4;
import static kindling.backend.cpu.simd.FloatGaussian.TWO_5;
import static kindling.backend.cpu.simd.FloatGaussian.VANISHING;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.VectorSpecies;

/** {@link FloatGaussian} over whole vectors, under the rules of {@link VectorFormulas}. */
public final class VectorGaussian {
  private static final VectorSpecies<Float> F = FloatVector.SPECIES_PREFERRED;
  private static final Class<? extends FloatVector> EXACT = FloatVector.zero(F).getClass();

  private VectorGaussian() {}

  /** In two loops: as one, it is more than the JIT will inline. */
  public static void erf(float[] in, int inAt, float[] out, int at, int count) {
    signedLogErfc(in, inAt, out, at, count);
    signedExpm1(out, at, count);
  }

  /** The size of {@code log(erfc(|x|))}, with the sign of x. */
  private static void signedLogErfc(float[] in, int inAt, float[] out, int at, int count) {
    for (int i = 0; i < count; i += F.length()) {
      FloatVector value = FloatVector.fromArray(F, in, inAt + i);
      IntVector sign = value.reinterpretAsInts().and(Integer.MIN_VALUE);
      FloatVector t = value.abs();
      t = t.blend(ERF_HIGH, t.compare(GT, ERF_HIGH));
      FloatVector q = t.fma(ERF_7, ERF_6);
      q = q.fma(t, FloatVector.broadcast(F, ERF_5));
      q = q.fma(t, FloatVector.broadcast(F, ERF_4));
      q = q.fma(t, FloatVector.broadcast(F, ERF_3));
      q = q.fma(t, FloatVector.broadcast(F, ERF_2));
      q = q.fma(t, FloatVector.broadcast(F, ERF_1));
      q = q.fma(t, FloatVector.broadcast(F, ERF_0));
      EXACT
          .cast(q.mul(t).abs().reinterpretAsInts().or(sign).reinterpretAsFloats())
          .intoArray(out, at + i);
    }
  }

  /** The size of {@code expm1(-|x|)}, with the sign of x. */
  private static void signedExpm1(float[] out, int at, int count) {
    for (int i = 0; i < count; i += F.length()) {
      FloatVector value = FloatVector.fromArray(F, out, at + i);
      IntVector sign = value.reinterpretAsInts().and(Integer.MIN_VALUE);
      FloatVector x = value.abs().neg();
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
      FloatVector e = EXACT.cast(EXACT.cast(p.fma(r.mul(r), r)).fma(power, power.sub(1)));
      EXACT
          .cast(EXACT.cast(e.abs()).reinterpretAsInts().or(sign).reinterpretAsFloats())
          .intoArray(out, at + i);
    }
  }

  public static void logTail(float[] in, int inAt, float[] out, int at, int count) {
    for (int i = 0; i < count; i += F.length()) {
      FloatVector t = FloatVector.fromArray(F, in, inAt + i).abs();
      FloatVector q = t.fma(TAIL_7, TAIL_6);
      q = q.fma(t, FloatVector.broadcast(F, TAIL_5));
      q = q.fma(t, FloatVector.broadcast(F, TAIL_4));
      q = q.fma(t, FloatVector.broadcast(F, TAIL_3));
      q = q.fma(t, FloatVector.broadcast(F, TAIL_2));
      q = q.fma(t, FloatVector.broadcast(F, TAIL_1));
      q = q.fma(t, FloatVector.broadcast(F, TAIL_0));
      q.fma(t, FloatVector.broadcast(F, -1f)).intoArray(out, at + i);
    }
  }

  public static void twoToThe(
      float[] in, int inAt, float shift, float scale, float[] out, int at, int count) {
    for (int i = 0; i < count; i += F.length()) {
      FloatVector q = FloatVector.fromArray(F, in, inAt + i).add(shift).mul(scale);
      q = q.blend(VANISHING, q.compare(LT, VANISHING));
      FloatVector rounded = q.add(ROUNDER);
      FloatVector r = q.sub(rounded.sub(ROUNDER));
      FloatVector p = r.fma(TWO_5, TWO_4);
      p = p.fma(r, FloatVector.broadcast(F, TWO_3));
      p = p.fma(r, FloatVector.broadcast(F, TWO_2));
      p = p.fma(r, FloatVector.broadcast(F, TWO_1));
      p = p.fma(r, FloatVector.broadcast(F, TWO_0));
      FloatVector power =
          EXACT.cast(
              rounded.reinterpretAsInts().lanewise(LSHL, 23).add(ONE_BITS).reinterpretAsFloats());
      EXACT.cast(p.mul(power)).intoArray(out, at + i);
    }
  }

  public static void gelu(
      float[] in, int inAt, float[] tails, int tailsAt, float[] out, int at, int count) {
    for (int i = 0; i < count; i += F.length()) {
      FloatVector x = FloatVector.fromArray(F, in, inAt + i);
      FloatVector tail = FloatVector.fromArray(F, tails, tailsAt + i);
      FloatVector.broadcast(F, 1f)
          .sub(tail)
          .blend(tail, x.compare(LT, 0f))
          .mul(x)
          .intoArray(out, at + i);
    }
  }

  public static void geluGradient(
      float[] grad,
      int gradAt,
      float[] in,
      int inAt,
      float[] tails,
      int tailsAt,
      float[] out,
      int at,
      int count) {
    for (int i = 0; i < count; i += F.length()) {
      FloatVector x = FloatVector.fromArray(F, in, inAt + i);
      FloatVector t = x.abs();
      t = t.blend(HAZARD_HIGH, t.compare(GT, HAZARD_HIGH));
      FloatVector h = t.fma(HAZARD_6, HAZARD_5);
      h = h.fma(t, FloatVector.broadcast(F, HAZARD_4));
      h = h.fma(t, FloatVector.broadcast(F, HAZARD_3));
      h = h.fma(t, FloatVector.broadcast(F, HAZARD_2));
      h = h.fma(t, FloatVector.broadcast(F, HAZARD_1));
      h = h.fma(t, FloatVector.broadcast(F, HAZARD_0));

      FloatVector one = FloatVector.broadcast(F, 1f);
      FloatVector left =
          EXACT.cast(h.fma(t, one).fma(FloatVector.fromArray(F, tails, tailsAt + i), x.mul(0f)));
      FloatVector slope = EXACT.cast(EXACT.cast(one.sub(left)).blend(left, x.compare(LT, 0f)));
      EXACT.cast(slope.mul(FloatVector.fromArray(F, grad, gradAt + i))).intoArray(out, at + i);
    }
  }
}
