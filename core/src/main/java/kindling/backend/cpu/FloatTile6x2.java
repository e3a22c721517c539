package kindling.backend.cpu;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorSpecies;

/**
 * Six rows by two float vectors of the machine's width, which takes 15 of AVX2's 16 registers.
 *
 * <p>The kernel is written out in one method: a vector that is kept in an array, or passed to a
 * method that the JIT does not inline, is boxed.
 */
final class FloatTile6x2 extends FloatTile {
  private static final VectorSpecies<Float> SPECIES = FloatVector.SPECIES_PREFERRED;

  /** Keeps the stores from boxing; see {@link VectorFormulas}. */
  private static final Class<? extends FloatVector> EXACT = FloatVector.zero(SPECIES).getClass();

  private static final int LANES = SPECIES.length();
  private static final int COLUMNS = 2 * LANES;

  FloatTile6x2() {
    super(COLUMNS, LANES);
  }

  @Override
  void multiply(
      int depth,
      float[] slivers,
      int sliver,
      float[] strips,
      int strip,
      float[] base,
      int from,
      int down,
      float[] c,
      int at,
      int stride) {
    FloatVector c00 = FloatVector.zero(SPECIES);
    FloatVector c01 = c00;
    FloatVector c10 = c00;
    FloatVector c11 = c00;
    FloatVector c20 = c00;
    FloatVector c21 = c00;
    FloatVector c30 = c00;
    FloatVector c31 = c00;
    FloatVector c40 = c00;
    FloatVector c41 = c00;
    FloatVector c50 = c00;
    FloatVector c51 = c00;
    for (int p = 0; p < depth; p += 2) {
      FloatVector b0 = FloatVector.fromArray(SPECIES, strips, strip + p * COLUMNS);
      FloatVector b1 = FloatVector.fromArray(SPECIES, strips, strip + p * COLUMNS + LANES);
      FloatVector a = FloatVector.broadcast(SPECIES, slivers[sliver + p]);
      c00 = a.fma(b0, c00);
      c01 = a.fma(b1, c01);
      holdBackLoadsAfterJdk17();
      a = FloatVector.broadcast(SPECIES, slivers[sliver + SLIVER_STRIDE + p]);
      c10 = a.fma(b0, c10);
      c11 = a.fma(b1, c11);
      holdBackLoads();
      a = FloatVector.broadcast(SPECIES, slivers[sliver + 2 * SLIVER_STRIDE + p]);
      c20 = a.fma(b0, c20);
      c21 = a.fma(b1, c21);
      holdBackLoadsAfterJdk17();
      a = FloatVector.broadcast(SPECIES, slivers[sliver + 3 * SLIVER_STRIDE + p]);
      c30 = a.fma(b0, c30);
      c31 = a.fma(b1, c31);
      holdBackLoads();
      a = FloatVector.broadcast(SPECIES, slivers[sliver + 4 * SLIVER_STRIDE + p]);
      c40 = a.fma(b0, c40);
      c41 = a.fma(b1, c41);
      holdBackLoadsAfterJdk17();
      a = FloatVector.broadcast(SPECIES, slivers[sliver + 5 * SLIVER_STRIDE + p]);
      c50 = a.fma(b0, c50);
      c51 = a.fma(b1, c51);
      holdBackLoads();
      b0 = FloatVector.fromArray(SPECIES, strips, strip + (p + 1) * COLUMNS);
      b1 = FloatVector.fromArray(SPECIES, strips, strip + (p + 1) * COLUMNS + LANES);
      a = FloatVector.broadcast(SPECIES, slivers[sliver + p + 1]);
      c00 = a.fma(b0, c00);
      c01 = a.fma(b1, c01);
      holdBackLoadsAfterJdk17();
      a = FloatVector.broadcast(SPECIES, slivers[sliver + SLIVER_STRIDE + p + 1]);
      c10 = a.fma(b0, c10);
      c11 = a.fma(b1, c11);
      holdBackLoads();
      a = FloatVector.broadcast(SPECIES, slivers[sliver + 2 * SLIVER_STRIDE + p + 1]);
      c20 = a.fma(b0, c20);
      c21 = a.fma(b1, c21);
      holdBackLoadsAfterJdk17();
      a = FloatVector.broadcast(SPECIES, slivers[sliver + 3 * SLIVER_STRIDE + p + 1]);
      c30 = a.fma(b0, c30);
      c31 = a.fma(b1, c31);
      holdBackLoads();
      a = FloatVector.broadcast(SPECIES, slivers[sliver + 4 * SLIVER_STRIDE + p + 1]);
      c40 = a.fma(b0, c40);
      c41 = a.fma(b1, c41);
      holdBackLoadsAfterJdk17();
      a = FloatVector.broadcast(SPECIES, slivers[sliver + 5 * SLIVER_STRIDE + p + 1]);
      c50 = a.fma(b0, c50);
      c51 = a.fma(b1, c51);
      holdBackLoadsAfterJdk17();
    }
    EXACT.cast(FloatVector.fromArray(SPECIES, base, from).add(c00)).intoArray(c, at);
    EXACT
        .cast(FloatVector.fromArray(SPECIES, base, from + LANES).add(c01))
        .intoArray(c, at + LANES);
    from += down;
    at += stride;
    EXACT.cast(FloatVector.fromArray(SPECIES, base, from).add(c10)).intoArray(c, at);
    EXACT
        .cast(FloatVector.fromArray(SPECIES, base, from + LANES).add(c11))
        .intoArray(c, at + LANES);
    from += down;
    at += stride;
    EXACT.cast(FloatVector.fromArray(SPECIES, base, from).add(c20)).intoArray(c, at);
    EXACT
        .cast(FloatVector.fromArray(SPECIES, base, from + LANES).add(c21))
        .intoArray(c, at + LANES);
    from += down;
    at += stride;
    EXACT.cast(FloatVector.fromArray(SPECIES, base, from).add(c30)).intoArray(c, at);
    EXACT
        .cast(FloatVector.fromArray(SPECIES, base, from + LANES).add(c31))
        .intoArray(c, at + LANES);
    from += down;
    at += stride;
    EXACT.cast(FloatVector.fromArray(SPECIES, base, from).add(c40)).intoArray(c, at);
    EXACT
        .cast(FloatVector.fromArray(SPECIES, base, from + LANES).add(c41))
        .intoArray(c, at + LANES);
    from += down;
    at += stride;
    EXACT.cast(FloatVector.fromArray(SPECIES, base, from).add(c50)).intoArray(c, at);
    EXACT
        .cast(FloatVector.fromArray(SPECIES, base, from + LANES).add(c51))
        .intoArray(c, at + LANES);
  }

  @Override
  void packRows(float[] values, int from, int down, int count, float[] strips, int at) {
    for (int p = 0; p < count; p++, from += down) {
      FloatVector.fromArray(SPECIES, values, from).intoArray(strips, at + p * COLUMNS);
      FloatVector.fromArray(SPECIES, values, from + LANES)
          .intoArray(strips, at + p * COLUMNS + LANES);
    }
  }
}
