package kindling.backend.cpu.simd;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorSpecies;

/**
 * {@link WinogradLoops} over whole vectors, under the rules of {@link VectorLoops} and {@link
 * VectorFormulas}.
 */
public final class VectorWinogradLoops extends WinogradLoops {
  private static final VectorSpecies<Float> F = FloatVector.SPECIES_PREFERRED;
  private static final Class<? extends FloatVector> EXACT = FloatVector.zero(F).getClass();

  private VectorWinogradLoops() {}

  public static WinogradLoops create() {
    return new VectorWinogradLoops();
  }

  @Override
  public void inputs(float[] x, int from, int step, float[] out, int at, int stride, int n) {
    int body = n & -F.length();
    inputVectors(x, from, step, out, at, stride, body);
    super.inputs(x, from + body, step, out, at + body, stride, n - body);
  }

  private static void inputVectors(
      float[] x, int from, int step, float[] out, int at, int stride, int n) {
    for (int i = 0; i < n; i += F.length()) {
      FloatVector x0 = FloatVector.fromArray(F, x, from + i);
      FloatVector x1 = FloatVector.fromArray(F, x, from + step + i);
      FloatVector x2 = FloatVector.fromArray(F, x, from + 2 * step + i);
      FloatVector x3 = FloatVector.fromArray(F, x, from + 3 * step + i);
      FloatVector x4 = FloatVector.fromArray(F, x, from + 4 * step + i);
      FloatVector x5 = FloatVector.fromArray(F, x, from + 5 * step + i);
      FloatVector evenA = EXACT.cast(x2.fma(FloatVector.broadcast(F, -B2), x4));
      FloatVector oddA = EXACT.cast(x1.fma(FloatVector.broadcast(F, -B2), x3));
      FloatVector evenB = EXACT.cast(x2.fma(FloatVector.broadcast(F, -A2), x4));
      FloatVector oddB = EXACT.cast(x1.fma(FloatVector.broadcast(F, -A2), x3));
      EXACT
          .cast(
              x0.fma(FloatVector.broadcast(F, PRODUCT), x2.fma(FloatVector.broadcast(F, -SUM), x4)))
          .intoArray(out, at + i);
      EXACT.cast(oddA.fma(FloatVector.broadcast(F, A), evenA)).intoArray(out, at + stride + i);
      EXACT.cast(oddA.fma(FloatVector.broadcast(F, -A), evenA)).intoArray(out, at + 2 * stride + i);
      EXACT.cast(oddB.fma(FloatVector.broadcast(F, B), evenB)).intoArray(out, at + 3 * stride + i);
      EXACT.cast(oddB.fma(FloatVector.broadcast(F, -B), evenB)).intoArray(out, at + 4 * stride + i);
      EXACT
          .cast(
              x1.fma(FloatVector.broadcast(F, PRODUCT), x3.fma(FloatVector.broadcast(F, -SUM), x5)))
          .intoArray(out, at + 5 * stride + i);
    }
  }

  @Override
  public void outputs(float[] x, int from, int step, float[] out, int at, int stride, int n) {
    int body = n & -F.length();
    outputVectors(x, from, step, out, at, stride, body);
    super.outputs(x, from + body, step, out, at + body, stride, n - body);
  }

  private static void outputVectors(
      float[] x, int from, int step, float[] out, int at, int stride, int n) {
    for (int i = 0; i < n; i += F.length()) {
      FloatVector x0 = FloatVector.fromArray(F, x, from + i);
      FloatVector x1 = FloatVector.fromArray(F, x, from + step + i);
      FloatVector x2 = FloatVector.fromArray(F, x, from + 2 * step + i);
      FloatVector x3 = FloatVector.fromArray(F, x, from + 3 * step + i);
      FloatVector x4 = FloatVector.fromArray(F, x, from + 4 * step + i);
      FloatVector x5 = FloatVector.fromArray(F, x, from + 5 * step + i);
      FloatVector evenA = EXACT.cast(x1.add(x2));
      FloatVector oddA = EXACT.cast(x1.sub(x2));
      FloatVector evenB = EXACT.cast(x3.add(x4));
      FloatVector oddB = EXACT.cast(x3.sub(x4));
      EXACT.cast(evenA.add(x0).add(evenB)).intoArray(out, at + i);
      EXACT
          .cast(oddA.fma(FloatVector.broadcast(F, A), oddB.mul(B)))
          .intoArray(out, at + stride + i);
      EXACT
          .cast(evenA.fma(FloatVector.broadcast(F, A2), evenB.mul(B2)))
          .intoArray(out, at + 2 * stride + i);
      EXACT
          .cast(oddA.fma(FloatVector.broadcast(F, A3), oddB.fma(FloatVector.broadcast(F, B3), x5)))
          .intoArray(out, at + 3 * stride + i);
    }
  }

  @Override
  public void gradients(float[] x, int from, int step, float[] out, int at, int stride, int n) {
    int body = n & -F.length();
    gradientVectors(x, from, step, out, at, stride, body);
    super.gradients(x, from + body, step, out, at + body, stride, n - body);
  }

  private static void gradientVectors(
      float[] x, int from, int step, float[] out, int at, int stride, int n) {
    for (int i = 0; i < n; i += F.length()) {
      FloatVector x0 = FloatVector.fromArray(F, x, from + i);
      FloatVector x1 = FloatVector.fromArray(F, x, from + step + i);
      FloatVector x2 = FloatVector.fromArray(F, x, from + 2 * step + i);
      FloatVector x3 = FloatVector.fromArray(F, x, from + 3 * step + i);
      FloatVector evenA = EXACT.cast(x2.fma(FloatVector.broadcast(F, A2), x0));
      FloatVector oddA = EXACT.cast(x3.fma(FloatVector.broadcast(F, A2), x1));
      FloatVector evenB = EXACT.cast(x2.fma(FloatVector.broadcast(F, B2), x0));
      FloatVector oddB = EXACT.cast(x3.fma(FloatVector.broadcast(F, B2), x1));
      EXACT.cast(x0).intoArray(out, at + i);
      EXACT.cast(oddA.fma(FloatVector.broadcast(F, A), evenA)).intoArray(out, at + stride + i);
      EXACT.cast(oddA.fma(FloatVector.broadcast(F, -A), evenA)).intoArray(out, at + 2 * stride + i);
      EXACT.cast(oddB.fma(FloatVector.broadcast(F, B), evenB)).intoArray(out, at + 3 * stride + i);
      EXACT.cast(oddB.fma(FloatVector.broadcast(F, -B), evenB)).intoArray(out, at + 4 * stride + i);
      EXACT.cast(x3).intoArray(out, at + 5 * stride + i);
    }
  }
}
