package kindling.backend.cpu;

import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.VectorSpecies;

/**
 * Six rows by four 512-bit double vectors, which takes 29 of AVX-512's 32 registers.
 *
 * <p>The kernel is written out in one method: a vector that is kept in an array, or passed to a
 * method that the JIT does not inline, is boxed.
 */
final class DoubleTile6x4 extends DoubleTile {
  private static final VectorSpecies<Double> SPECIES = DoubleVector.SPECIES_512;

  /** Keeps the stores from boxing; see {@link VectorFormulas}. */
  private static final Class<? extends DoubleVector> EXACT = DoubleVector.zero(SPECIES).getClass();

  private static final int LANES = SPECIES.length();
  private static final int COLUMNS = 4 * LANES;

  DoubleTile6x4() {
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
    DoubleVector c02 = c00;
    DoubleVector c03 = c00;
    DoubleVector c10 = c00;
    DoubleVector c11 = c00;
    DoubleVector c12 = c00;
    DoubleVector c13 = c00;
    DoubleVector c20 = c00;
    DoubleVector c21 = c00;
    DoubleVector c22 = c00;
    DoubleVector c23 = c00;
    DoubleVector c30 = c00;
    DoubleVector c31 = c00;
    DoubleVector c32 = c00;
    DoubleVector c33 = c00;
    DoubleVector c40 = c00;
    DoubleVector c41 = c00;
    DoubleVector c42 = c00;
    DoubleVector c43 = c00;
    DoubleVector c50 = c00;
    DoubleVector c51 = c00;
    DoubleVector c52 = c00;
    DoubleVector c53 = c00;
    for (int p = 0; p < depth; p++) {
      DoubleVector b0 = DoubleVector.fromArray(SPECIES, strips, strip + p * COLUMNS);
      DoubleVector b1 = DoubleVector.fromArray(SPECIES, strips, strip + p * COLUMNS + LANES);
      DoubleVector b2 = DoubleVector.fromArray(SPECIES, strips, strip + p * COLUMNS + 2 * LANES);
      DoubleVector b3 = DoubleVector.fromArray(SPECIES, strips, strip + p * COLUMNS + 3 * LANES);
      DoubleVector a = DoubleVector.broadcast(SPECIES, slivers[sliver + p]);
      c00 = a.fma(b0, c00);
      c01 = a.fma(b1, c01);
      c02 = a.fma(b2, c02);
      c03 = a.fma(b3, c03);
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + SLIVER_STRIDE + p]);
      c10 = a.fma(b0, c10);
      c11 = a.fma(b1, c11);
      c12 = a.fma(b2, c12);
      c13 = a.fma(b3, c13);
      if (p == strips.length) {
        break; // Never taken: see Tile.multiply.
      }
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + 2 * SLIVER_STRIDE + p]);
      c20 = a.fma(b0, c20);
      c21 = a.fma(b1, c21);
      c22 = a.fma(b2, c22);
      c23 = a.fma(b3, c23);
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + 3 * SLIVER_STRIDE + p]);
      c30 = a.fma(b0, c30);
      c31 = a.fma(b1, c31);
      c32 = a.fma(b2, c32);
      c33 = a.fma(b3, c33);
      if (p == slivers.length) {
        break; // Never taken either.
      }
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + 4 * SLIVER_STRIDE + p]);
      c40 = a.fma(b0, c40);
      c41 = a.fma(b1, c41);
      c42 = a.fma(b2, c42);
      c43 = a.fma(b3, c43);
      a = DoubleVector.broadcast(SPECIES, slivers[sliver + 5 * SLIVER_STRIDE + p]);
      c50 = a.fma(b0, c50);
      c51 = a.fma(b1, c51);
      c52 = a.fma(b2, c52);
      c53 = a.fma(b3, c53);
    }
    EXACT.cast(DoubleVector.fromArray(SPECIES, base, from).add(c00)).intoArray(c, at);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + LANES).add(c01))
        .intoArray(c, at + LANES);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + 2 * LANES).add(c02))
        .intoArray(c, at + 2 * LANES);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + 3 * LANES).add(c03))
        .intoArray(c, at + 3 * LANES);
    from += down;
    at += stride;
    EXACT.cast(DoubleVector.fromArray(SPECIES, base, from).add(c10)).intoArray(c, at);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + LANES).add(c11))
        .intoArray(c, at + LANES);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + 2 * LANES).add(c12))
        .intoArray(c, at + 2 * LANES);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + 3 * LANES).add(c13))
        .intoArray(c, at + 3 * LANES);
    from += down;
    at += stride;
    EXACT.cast(DoubleVector.fromArray(SPECIES, base, from).add(c20)).intoArray(c, at);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + LANES).add(c21))
        .intoArray(c, at + LANES);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + 2 * LANES).add(c22))
        .intoArray(c, at + 2 * LANES);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + 3 * LANES).add(c23))
        .intoArray(c, at + 3 * LANES);
    from += down;
    at += stride;
    EXACT.cast(DoubleVector.fromArray(SPECIES, base, from).add(c30)).intoArray(c, at);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + LANES).add(c31))
        .intoArray(c, at + LANES);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + 2 * LANES).add(c32))
        .intoArray(c, at + 2 * LANES);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + 3 * LANES).add(c33))
        .intoArray(c, at + 3 * LANES);
    from += down;
    at += stride;
    EXACT.cast(DoubleVector.fromArray(SPECIES, base, from).add(c40)).intoArray(c, at);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + LANES).add(c41))
        .intoArray(c, at + LANES);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + 2 * LANES).add(c42))
        .intoArray(c, at + 2 * LANES);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + 3 * LANES).add(c43))
        .intoArray(c, at + 3 * LANES);
    from += down;
    at += stride;
    EXACT.cast(DoubleVector.fromArray(SPECIES, base, from).add(c50)).intoArray(c, at);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + LANES).add(c51))
        .intoArray(c, at + LANES);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + 2 * LANES).add(c52))
        .intoArray(c, at + 2 * LANES);
    EXACT
        .cast(DoubleVector.fromArray(SPECIES, base, from + 3 * LANES).add(c53))
        .intoArray(c, at + 3 * LANES);
  }

  @Override
  void packRows(double[] values, int from, int down, int count, double[] strips, int at) {
    for (int p = 0; p < count; p++, from += down) {
      DoubleVector.fromArray(SPECIES, values, from).intoArray(strips, at + p * COLUMNS);
      DoubleVector.fromArray(SPECIES, values, from + LANES)
          .intoArray(strips, at + p * COLUMNS + LANES);
      DoubleVector.fromArray(SPECIES, values, from + 2 * LANES)
          .intoArray(strips, at + p * COLUMNS + 2 * LANES);
      DoubleVector.fromArray(SPECIES, values, from + 3 * LANES)
          .intoArray(strips, at + p * COLUMNS + 3 * LANES);
    }
  }
}
