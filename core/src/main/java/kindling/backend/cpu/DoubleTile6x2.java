package kindling.backend.cpu;

import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.VectorSpecies;

/**
 * Six rows by two double vectors of the machine's width.
 *
 * <p>The kernel is written out in one method: a vector that is kept in an array, or passed to a
 * method that the JIT does not inline, is boxed.
 */
final class DoubleTile6x2 extends DoubleTile {
  private static final VectorSpecies<Double> SPECIES = DoubleVector.SPECIES_PREFERRED;

  /** Keeps the stores from boxing; see {@link VectorFormulas}. */
  private static final Class<? extends DoubleVector> EXACT = DoubleVector.zero(SPECIES).getClass();

  private static final int LANES = SPECIES.length();
  private static final int COLUMNS = 2 * LANES;

  DoubleTile6x2() {
    super(COLUMNS, LANES);
  }

  @Override
  void multiply(
      int depth,
      double[] slivers,
      int sliver,
      double[] strips,
      int strip,
      double[] base,
      int from,
      int down,
      double[] c,
      int at,
      int stride) {
    DoubleVector c00 = DoubleVector.zero(SPECIES);
    DoubleVector c01 = c00;
    DoubleVector c10 = c00;
    DoubleVector c11 = c00;
    DoubleVector c20 = c00;
    DoubleVector c21 = c00;
    DoubleVector c30 = c00;
    DoubleVector c31 = c00;
    DoubleVector c40 = c00;
    DoubleVector c41 = c00;
    DoubleVector c50 = c00;
    DoubleVector c51 = c00;
    for (int p = 0; p < depth; p += 2) {
      DoubleVector b0 = DoubleVector.fromArray(SPECIES, strips, strip + p * COLUMNS);
      DoubleVector b1 = DoubleVector.fromArray(SPECIES, strips, strip + p * COLUMNS + LANES);
      DoubleVector a = DoubleVector.broadcast(SPECIES, slivers[sliver + p]);
      c00 = a.fma(b0, c00);
      c01 = a.fma(b1, c01);
      holdBackLoadsAfterJdk17();
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + SLIVER_STRIDE + p]);
      c10 = a.fma(b0, c10);
      c11 = a.fma(b1, c11);
      holdBackLoads();
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + 2 * SLIVER_STRIDE + p]);
      c20 = a.fma(b0, c20);
      c21 = a.fma(b1, c21);
      holdBackLoadsAfterJdk17();
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + 3 * SLIVER_STRIDE + p]);
      c30 = a.fma(b0, c30);
      c31 = a.fma(b1, c31);
      holdBackLoads();
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + 4 * SLIVER_STRIDE + p]);
      c40 = a.fma(b0, c40);
      c41 = a.fma(b1, c41);
      holdBackLoadsAfterJdk17();
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + 5 * SLIVER_STRIDE + p]);
      c50 = a.fma(b0, c50);
      c51 = a.fma(b1, c51);
      holdBackLoads();
      b0 = DoubleVector.fromArray(SPECIES, strips, strip + (p + 1) * COLUMNS);
      b1 = DoubleVector.fromArray(SPECIES, strips, strip + (p + 1) * COLUMNS + LANES);
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + p + 1]);
      c00 = a.fma(b0, c00);
      c01 = a.fma(b1, c01);
      holdBackLoadsAfterJdk17();
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + SLIVER_STRIDE + p + 1]);
      c10 = a.fma(b0, c10);
      c11 = a.fma(b1, c11);
      holdBackLoads();
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + 2 * SLIVER_STRIDE + p + 1]);
      c20 = a.fma(b0, c20);
      c21 = a.fma(b1, c21);
      holdBackLoadsAfterJdk17();
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + 3 * SLIVER_STRIDE + p + 1]);
      c30 = a.fma(b0, c30);
      c31 = a.fma(b1, c31);
      holdBackLoads();
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + 4 * SLIVER_STRIDE + p + 1]);
      c40 = a.fma(b0, c40);
      c41 = a.fma(b1, c41);
      holdBackLoadsAfterJdk17();
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + 5 * SLIVER_STRIDE + p + 1]);
      c50 = a.fma(b0, c50);
      c51 = a.fma(b1, c51);
      holdBackLoadsAfterJdk17();
    }
    EXACT.cast(DoubleVector.fromArray(SPECIES, base, from).add(c00)).intoArray(c, at);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + LANES).add(c01))
        .intoArray(c, at + LANES);
    from += down;
    at += stride;
    EXACT.cast(DoubleVector.fromArray(SPECIES, base, from).add(c10)).intoArray(c, at);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + LANES).add(c11))
        .intoArray(c, at + LANES);
    from += down;
    at += stride;
    EXACT.cast(DoubleVector.fromArray(SPECIES, base, from).add(c20)).intoArray(c, at);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + LANES).add(c21))
        .intoArray(c, at + LANES);
    from += down;
    at += stride;
    EXACT.cast(DoubleVector.fromArray(SPECIES, base, from).add(c30)).intoArray(c, at);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + LANES).add(c31))
        .intoArray(c, at + LANES);
    from += down;
    at += stride;
    EXACT.cast(DoubleVector.fromArray(SPECIES, base, from).add(c40)).intoArray(c, at);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + LANES).add(c41))
        .intoArray(c, at + LANES);
    from += down;
    at += stride;
    EXACT.cast(DoubleVector.fromArray(SPECIES, base, from).add(c50)).intoArray(c, at);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + LANES).add(c51))
        .intoArray(c, at + LANES);
  }

  @Override
  void packRows(double[] values, int from, int down, int count, double[] strips, int at) {
    for (int p = 0; p < count; p++, from += down) {
      DoubleVector.fromArray(SPECIES, values, from).intoArray(strips, at + p * COLUMNS);
      DoubleVector.fromArray(SPECIES, values, from + LANES)
          .intoArray(strips, at + p * COLUMNS + LANES);
    }
  }
}
