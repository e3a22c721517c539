package kindling.backend.cpu.simd;

import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorSpecies;

/**
 * {@link ColumnLoops} over whole vectors, under the rules of {@link VectorLoops}. The loops repeat
 * themselves because each running value needs a register of its own.
 */
public final class VectorColumnLoops extends ColumnLoops {
  private static final VectorSpecies<Float> F = FloatVector.SPECIES_PREFERRED;
  private static final VectorSpecies<Double> D = DoubleVector.SPECIES_PREFERRED;
  private static final Class<? extends FloatVector> EXACT_F = FloatVector.zero(F).getClass();
  private static final Class<? extends DoubleVector> EXACT_D = DoubleVector.zero(D).getClass();

  /** Whether a pass keeps four vectors of totals. Two of the widest hold them all. */
  private static final boolean FOUR = 4 * F.length() <= FLOAT_LANES;

  private VectorColumnLoops() {}

  public static ColumnLoops create() {
    return 2 * F.length() <= FLOAT_LANES ? new VectorColumnLoops() : new ColumnLoops();
  }

  @Override
  void dotLanes(float[] x, int xAt, float[] y, int yAt, int n, float[] totals) {
    for (int lane = 0; lane < FLOAT_LANES; lane += (FOUR ? 4 : 2) * F.length()) {
      dotPass(x, xAt + lane, y, yAt + lane, n, totals, lane);
    }
  }

  private static void dotPass(
      float[] x, int xAt, float[] y, int yAt, int n, float[] totals, int lane) {
    FloatVector first = FloatVector.zero(F);
    FloatVector second = first;
    FloatVector third = first;
    FloatVector fourth = first;
    for (int i = 0; i < n; i += FLOAT_LANES) {
      first = FloatVector.fromArray(F, x, xAt + i).fma(FloatVector.fromArray(F, y, yAt + i), first);
      second =
          FloatVector.fromArray(F, x, xAt + i + F.length())
              .fma(FloatVector.fromArray(F, y, yAt + i + F.length()), second);
      if (FOUR) {
        third =
            FloatVector.fromArray(F, x, xAt + i + 2 * F.length())
                .fma(FloatVector.fromArray(F, y, yAt + i + 2 * F.length()), third);
        fourth =
            FloatVector.fromArray(F, x, xAt + i + 3 * F.length())
                .fma(FloatVector.fromArray(F, y, yAt + i + 3 * F.length()), fourth);
      }
    }
    EXACT_F.cast(first).intoArray(totals, lane);
    EXACT_F.cast(second).intoArray(totals, lane + F.length());
    if (FOUR) {
      EXACT_F.cast(third).intoArray(totals, lane + 2 * F.length());
      EXACT_F.cast(fourth).intoArray(totals, lane + 3 * F.length());
    }
  }

  @Override
  public void addScaled(float factor, float[] x, int xAt, float[] y, int yAt, int n) {
    FloatVector factors = FloatVector.broadcast(F, factor);
    int body = F.loopBound(n);
    for (int i = 0; i < body; i += F.length()) {
      EXACT_F
          .cast(
              FloatVector.fromArray(F, x, xAt + i)
                  .fma(factors, FloatVector.fromArray(F, y, yAt + i)))
          .intoArray(y, yAt + i);
    }
    super.addScaled(factor, x, xAt + body, y, yAt + body, n - body);
  }

  @Override
  public void scale(float factor, float[] x, int at, int n) {
    FloatVector factors = FloatVector.broadcast(F, factor);
    int body = F.loopBound(n);
    for (int i = 0; i < body; i += F.length()) {
      EXACT_F.cast(FloatVector.fromArray(F, x, at + i).mul(factors)).intoArray(x, at + i);
    }
    super.scale(factor, x, at + body, n - body);
  }

  @Override
  void dotLanes(double[] x, int xAt, double[] y, int yAt, int n, double[] totals) {
    for (int lane = 0; lane < DOUBLE_LANES; lane += (FOUR ? 4 : 2) * D.length()) {
      dotPass(x, xAt + lane, y, yAt + lane, n, totals, lane);
    }
  }

  private static void dotPass(
      double[] x, int xAt, double[] y, int yAt, int n, double[] totals, int lane) {
    DoubleVector first = DoubleVector.zero(D);
    DoubleVector second = first;
    DoubleVector third = first;
    DoubleVector fourth = first;
    for (int i = 0; i < n; i += DOUBLE_LANES) {
      first =
          DoubleVector.fromArray(D, x, xAt + i).fma(DoubleVector.fromArray(D, y, yAt + i), first);
      second =
          DoubleVector.fromArray(D, x, xAt + i + D.length())
              .fma(DoubleVector.fromArray(D, y, yAt + i + D.length()), second);
      if (FOUR) {
        third =
            DoubleVector.fromArray(D, x, xAt + i + 2 * D.length())
                .fma(DoubleVector.fromArray(D, y, yAt + i + 2 * D.length()), third);
        fourth =
            DoubleVector.fromArray(D, x, xAt + i + 3 * D.length())
                .fma(DoubleVector.fromArray(D, y, yAt + i + 3 * D.length()), fourth);
      }
    }
    EXACT_D.cast(first).intoArray(totals, lane);
    EXACT_D.cast(second).intoArray(totals, lane + D.length());
    if (FOUR) {
      EXACT_D.cast(third).intoArray(totals, lane + 2 * D.length());
      EXACT_D.cast(fourth).intoArray(totals, lane + 3 * D.length());
    }
  }

  @Override
  public void addScaled(double factor, double[] x, int xAt, double[] y, int yAt, int n) {
    DoubleVector factors = DoubleVector.broadcast(D, factor);
    int body = D.loopBound(n);
    for (int i = 0; i < body; i += D.length()) {
      EXACT_D
          .cast(
              DoubleVector.fromArray(D, x, xAt + i)
                  .fma(factors, DoubleVector.fromArray(D, y, yAt + i)))
          .intoArray(y, yAt + i);
    }
    super.addScaled(factor, x, xAt + body, y, yAt + body, n - body);
  }

  @Override
  public void scale(double factor, double[] x, int at, int n) {
    DoubleVector factors = DoubleVector.broadcast(D, factor);
    int body = D.loopBound(n);
    for (int i = 0; i < body; i += D.length()) {
      EXACT_D.cast(DoubleVector.fromArray(D, x, at + i).mul(factors)).intoArray(x, at + i);
    }
    super.scale(factor, x, at + body, n - body);
  }

  @Override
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
    for (int lane = 0; lane < GRID_LANES; lane += F.length()) {
      gridPass(x, xAt + lane, xPitch, y, yAt + lane, yPitch, n, totals, at + lane);
    }
  }

  private static void gridPass(
      float[] x,
      int xAt,
      int xPitch,
      float[] y,
      int yAt,
      int yPitch,
      int n,
      float[] totals,
      int at) {
    FloatVector s0 = FloatVector.zero(F);
    FloatVector s1 = s0;
    FloatVector s2 = s0;
    FloatVector s3 = s0;
    FloatVector s4 = s0;
    FloatVector s5 = s0;
    FloatVector s6 = s0;
    FloatVector s7 = s0;
    for (int i = 0; i < n; i += GRID_LANES) {
      FloatVector y0 = FloatVector.fromArray(F, y, yAt + i);
      FloatVector y1 = FloatVector.fromArray(F, y, yAt + yPitch + i);
      FloatVector a = FloatVector.fromArray(F, x, xAt + i);
      s0 = a.fma(y0, s0);
      s4 = a.fma(y1, s4);
      a = FloatVector.fromArray(F, x, xAt + xPitch + i);
      s1 = a.fma(y0, s1);
      s5 = a.fma(y1, s5);
      a = FloatVector.fromArray(F, x, xAt + 2 * xPitch + i);
      s2 = a.fma(y0, s2);
      s6 = a.fma(y1, s6);
      a = FloatVector.fromArray(F, x, xAt + 3 * xPitch + i);
      s3 = a.fma(y0, s3);
      s7 = a.fma(y1, s7);
    }
    EXACT_F.cast(FloatVector.fromArray(F, totals, at).add(s0)).intoArray(totals, at);
    EXACT_F
        .cast(FloatVector.fromArray(F, totals, at + GRID_LANES).add(s1))
        .intoArray(totals, at + GRID_LANES);
    EXACT_F
        .cast(FloatVector.fromArray(F, totals, at + 2 * GRID_LANES).add(s2))
        .intoArray(totals, at + 2 * GRID_LANES);
    EXACT_F
        .cast(FloatVector.fromArray(F, totals, at + 3 * GRID_LANES).add(s3))
        .intoArray(totals, at + 3 * GRID_LANES);
    EXACT_F
        .cast(FloatVector.fromArray(F, totals, at + 4 * GRID_LANES).add(s4))
        .intoArray(totals, at + 4 * GRID_LANES);
    EXACT_F
        .cast(FloatVector.fromArray(F, totals, at + 5 * GRID_LANES).add(s5))
        .intoArray(totals, at + 5 * GRID_LANES);
    EXACT_F
        .cast(FloatVector.fromArray(F, totals, at + 6 * GRID_LANES).add(s6))
        .intoArray(totals, at + 6 * GRID_LANES);
    EXACT_F
        .cast(FloatVector.fromArray(F, totals, at + 7 * GRID_LANES).add(s7))
        .intoArray(totals, at + 7 * GRID_LANES);
  }

  @Override
  public int rotatedLength() {
    return 4 * D.length();
  }

  /** The run that one rotation hands to the next stays in registers. */
  @Override
  public void rotate(double[] x, int at, int step, double[] turns, int from, int to) {
    DoubleVector p0 = DoubleVector.fromArray(D, x, at);
    DoubleVector p1 = DoubleVector.fromArray(D, x, at + D.length());
    DoubleVector p2 = DoubleVector.fromArray(D, x, at + 2 * D.length());
    DoubleVector p3 = DoubleVector.fromArray(D, x, at + 3 * D.length());
    int run = at;
    for (int turn = from; turn < to; turn += 2, run += step) {
      DoubleVector c = DoubleVector.broadcast(D, turns[turn]);
      DoubleVector s = DoubleVector.broadcast(D, turns[turn + 1]);
      DoubleVector minusS = DoubleVector.broadcast(D, -turns[turn + 1]);
      DoubleVector q = DoubleVector.fromArray(D, x, run + step);
      EXACT_D.cast(EXACT_D.cast(p0).fma(c, q.mul(s))).intoArray(x, run);
      p0 = EXACT_D.cast(p0).fma(minusS, q.mul(c));
      q = DoubleVector.fromArray(D, x, run + step + D.length());
      EXACT_D.cast(EXACT_D.cast(p1).fma(c, q.mul(s))).intoArray(x, run + D.length());
      p1 = EXACT_D.cast(p1).fma(minusS, q.mul(c));
      q = DoubleVector.fromArray(D, x, run + step + 2 * D.length());
      EXACT_D.cast(EXACT_D.cast(p2).fma(c, q.mul(s))).intoArray(x, run + 2 * D.length());
      p2 = EXACT_D.cast(p2).fma(minusS, q.mul(c));
      q = DoubleVector.fromArray(D, x, run + step + 3 * D.length());
      EXACT_D.cast(EXACT_D.cast(p3).fma(c, q.mul(s))).intoArray(x, run + 3 * D.length());
      p3 = EXACT_D.cast(p3).fma(minusS, q.mul(c));
    }
    EXACT_D.cast(p0).intoArray(x, run);
    EXACT_D.cast(p1).intoArray(x, run + D.length());
    EXACT_D.cast(p2).intoArray(x, run + 2 * D.length());
    EXACT_D.cast(p3).intoArray(x, run + 3 * D.length());
  }
}
