package kindling.backend.cpu.simd;

import static jdk.incubator.vector.VectorOperators.GT;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorSpecies;

/** {@link ScoreLoops} over pairs of vectors, under the rules of {@link VectorLoops}. */
public final class VectorScoreLoops extends ScoreLoops {
  private static final VectorSpecies<Float> F = FloatVector.SPECIES_PREFERRED;
  private static final Class<? extends FloatVector> EXACT = FloatVector.zero(F).getClass();

  private VectorScoreLoops() {}

  public static ScoreLoops create() {
    return new VectorScoreLoops();
  }

  @Override
  public void largest(float[] x, int at, int rows, float[] out) {
    for (int j = 0; j < QUERIES; j += 2 * F.length()) {
      largestOfPair(x, at + j, rows * QUERIES, out, j);
    }
  }

  private static void largestOfPair(float[] x, int at, int n, float[] out, int j) {
    FloatVector first = FloatVector.broadcast(F, Float.NEGATIVE_INFINITY);
    FloatVector second = first;
    for (int i = 0; i < n; i += QUERIES) {
      FloatVector a = FloatVector.fromArray(F, x, at + i);
      first = EXACT.cast(EXACT.cast(first).blend(a, a.compare(GT, first)));
      FloatVector b = FloatVector.fromArray(F, x, at + i + F.length());
      second = EXACT.cast(EXACT.cast(second).blend(b, b.compare(GT, second)));
    }
    EXACT.cast(first).intoArray(out, j);
    EXACT.cast(second).intoArray(out, j + F.length());
  }

  @Override
  public void shiftAndScale(
      float[] x, int at, int rows, float[] shifts, float[] scales, int to, int stride) {
    for (int j = 0; j < QUERIES; j += 2 * F.length()) {
      shiftAndScalePair(x, at + j, rows * QUERIES, shifts, scales, j, to + j, stride);
    }
  }

  private static void shiftAndScalePair(
      float[] x, int at, int n, float[] shifts, float[] scales, int j, int to, int stride) {
    FloatVector firstShift = FloatVector.fromArray(F, shifts, j);
    FloatVector secondShift = FloatVector.fromArray(F, shifts, j + F.length());
    FloatVector firstScale = FloatVector.fromArray(F, scales, j);
    FloatVector secondScale = FloatVector.fromArray(F, scales, j + F.length());
    for (int i = 0; i < n; i += QUERIES, to += stride) {
      FloatVector.fromArray(F, x, at + i).add(firstShift).mul(firstScale).intoArray(x, to);
      FloatVector.fromArray(F, x, at + i + F.length())
          .add(secondShift)
          .mul(secondScale)
          .intoArray(x, to + F.length());
    }
  }
}
