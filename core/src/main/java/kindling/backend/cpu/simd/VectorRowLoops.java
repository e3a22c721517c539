package kindling.backend.cpu.simd;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorSpecies;

/**
 * {@link RowLoops} over whole vectors, under the rules of {@link VectorLoops} and {@link
 * VectorFormulas}. The loops repeat themselves because each total needs a register of its own.
 */
public final class VectorRowLoops extends RowLoops {
  private static final VectorSpecies<Float> F = FloatVector.SPECIES_PREFERRED;
  private static final Class<? extends FloatVector> EXACT = FloatVector.zero(F).getClass();

  /** Whether a pass keeps four vectors of totals. Two of the widest hold them all. */
  private static final boolean FOUR = 4 * F.length() <= LANES;

  private static final int LANES_A_PASS = (FOUR ? 4 : 2) * F.length();

  private VectorRowLoops() {}

  public static RowLoops create() {
    return LANES_A_PASS <= LANES ? new VectorRowLoops() : new RowLoops();
  }

  @Override
  public void sumLanes(float[] x, int at, int n, float shift, float[] totals) {
    for (int lane = 0; lane < LANES; lane += LANES_A_PASS) {
      sumPass(x, at, n, shift, totals, lane);
    }
  }

  @Override
  void squareLanes(float[] x, int at, int n, float shift, float[] totals) {
    for (int lane = 0; lane < LANES; lane += LANES_A_PASS) {
      squarePass(x, at, n, shift, totals, lane);
    }
  }

  private static void sumPass(float[] x, int at, int n, float shift, float[] totals, int lane) {
    FloatVector shifts = FloatVector.broadcast(F, shift);
    FloatVector first = FloatVector.zero(F);
    FloatVector second = first;
    FloatVector third = first;
    FloatVector fourth = first;
    for (int i = at + lane; i < at + n; i += LANES) {
      first = FloatVector.fromArray(F, x, i).add(shifts).add(first);
      second = FloatVector.fromArray(F, x, i + F.length()).add(shifts).add(second);
      if (FOUR) {
        third = FloatVector.fromArray(F, x, i + 2 * F.length()).add(shifts).add(third);
        fourth = FloatVector.fromArray(F, x, i + 3 * F.length()).add(shifts).add(fourth);
      }
    }
    FloatVector.zero(F).add(first).intoArray(totals, lane);
    FloatVector.zero(F).add(second).intoArray(totals, lane + F.length());
    if (FOUR) {
      FloatVector.zero(F).add(third).intoArray(totals, lane + 2 * F.length());
      FloatVector.zero(F).add(fourth).intoArray(totals, lane + 3 * F.length());
    }
  }

  private static void squarePass(float[] x, int at, int n, float shift, float[] totals, int lane) {
    FloatVector shifts = FloatVector.broadcast(F, shift);
    FloatVector first = FloatVector.zero(F);
    FloatVector second = first;
    FloatVector third = first;
    FloatVector fourth = first;
    for (int i = at + lane; i < at + n; i += LANES) {
      FloatVector a = EXACT.cast(FloatVector.fromArray(F, x, i).add(shifts));
      first = a.mul(a).add(first);
      FloatVector b = EXACT.cast(FloatVector.fromArray(F, x, i + F.length()).add(shifts));
      second = b.mul(b).add(second);
      if (FOUR) {
        FloatVector c = EXACT.cast(FloatVector.fromArray(F, x, i + 2 * F.length()).add(shifts));
        third = c.mul(c).add(third);
        FloatVector d = EXACT.cast(FloatVector.fromArray(F, x, i + 3 * F.length()).add(shifts));
        fourth = d.mul(d).add(fourth);
      }
    }
    FloatVector.zero(F).add(first).intoArray(totals, lane);
    FloatVector.zero(F).add(second).intoArray(totals, lane + F.length());
    if (FOUR) {
      FloatVector.zero(F).add(third).intoArray(totals, lane + 2 * F.length());
      FloatVector.zero(F).add(fourth).intoArray(totals, lane + 3 * F.length());
    }
  }

  @Override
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
    int end = from + ((n - from) & -F.length());
    normalizeVectors(x, xAt, shift, scale, weight, bias, out, at, from, end);
    super.normalize(x, xAt, shift, scale, weight, bias, out, at, end, n);
  }

  private static void normalizeVectors(
      float[] x,
      int xAt,
      float shift,
      float scale,
      float[] weight,
      float[] bias,
      float[] out,
      int at,
      int from,
      int end) {
    for (int i = from; i < end; i += F.length()) {
      FloatVector v = EXACT.cast(FloatVector.fromArray(F, x, xAt + i).add(shift).mul(scale));
      v = EXACT.cast(v.mul(FloatVector.fromArray(F, weight, i)));
      EXACT.cast(v.add(FloatVector.fromArray(F, bias, i))).intoArray(out, at + i);
    }
  }
}
