package kindling.backend.cpu;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorSpecies;

/**
 * Six rows by four 512-bit float vectors, which takes 29 of AVX-512's 32 registers.
 *
 * <p>The kernel is written out in one method: a vector that is kept in an array, or passed to a
 * method that the JIT does not inline, is boxed.
 */
final class FloatTile6x4 extends FloatTile {
  private static final VectorSpecies<Float> SPECIES = FloatVector.SPECIES_512;
  private static final int LANES = SPECIES.length();
  private static final int COLUMNS = 4 * LANES;

  FloatTile6x4() {
    super(COLUMNS, LANES);
  }

  @Override
  void multiply(
      int depth,
      float[] sliver,
      float[] strips,
      int strip,
      float[] c,
      int at,
      int stride,
      boolean add) {
    FloatVector c00 = FloatVector.zero(SPECIES);
    FloatVector c01 = c00;
    FloatVector c02 = c00;
    FloatVector c03 = c00;
    FloatVector c10 = c00;
    FloatVector c11 = c00;
    FloatVector c12 = c00;
    FloatVector c13 = c00;
    FloatVector c20 = c00;
    FloatVector c21 = c00;
    FloatVector c22 = c00;
    FloatVector c23 = c00;
    FloatVector c30 = c00;
    FloatVector c31 = c00;
    FloatVector c32 = c00;
    FloatVector c33 = c00;
    FloatVector c40 = c00;
    FloatVector c41 = c00;
    FloatVector c42 = c00;
    FloatVector c43 = c00;
    FloatVector c50 = c00;
    FloatVector c51 = c00;
    FloatVector c52 = c00;
    FloatVector c53 = c00;
    for (int p = 0; p < depth; p++) {
      FloatVector b0 = FloatVector.fromArray(SPECIES, strips, strip + p * COLUMNS);
      FloatVector b1 = FloatVector.fromArray(SPECIES, strips, strip + p * COLUMNS + LANES);
      FloatVector b2 = FloatVector.fromArray(SPECIES, strips, strip + p * COLUMNS + 2 * LANES);
      FloatVector b3 = FloatVector.fromArray(SPECIES, strips, strip + p * COLUMNS + 3 * LANES);
      FloatVector a = FloatVector.broadcast(SPECIES, sliver[p]);
      c00 = a.fma(b0, c00);
      c01 = a.fma(b1, c01);
      c02 = a.fma(b2, c02);
      c03 = a.fma(b3, c03);
      a = FloatVector.broadcast(SPECIES, sliver[SLIVER_STRIDE + p]);
      c10 = a.fma(b0, c10);
      c11 = a.fma(b1, c11);
      c12 = a.fma(b2, c12);
      c13 = a.fma(b3, c13);
      if (p == strips.length) {
        break; // Never taken: see Tile.multiply.
      }
      a = FloatVector.broadcast(SPECIES, sliver[2 * SLIVER_STRIDE + p]);
      c20 = a.fma(b0, c20);
      c21 = a.fma(b1, c21);
      c22 = a.fma(b2, c22);
      c23 = a.fma(b3, c23);
      a = FloatVector.broadcast(SPECIES, sliver[3 * SLIVER_STRIDE + p]);
      c30 = a.fma(b0, c30);
      c31 = a.fma(b1, c31);
      c32 = a.fma(b2, c32);
      c33 = a.fma(b3, c33);
      if (p == sliver.length) {
        break; // Never taken either.
      }
      a = FloatVector.broadcast(SPECIES, sliver[4 * SLIVER_STRIDE + p]);
      c40 = a.fma(b0, c40);
      c41 = a.fma(b1, c41);
      c42 = a.fma(b2, c42);
      c43 = a.fma(b3, c43);
      a = FloatVector.broadcast(SPECIES, sliver[5 * SLIVER_STRIDE + p]);
      c50 = a.fma(b0, c50);
      c51 = a.fma(b1, c51);
      c52 = a.fma(b2, c52);
      c53 = a.fma(b3, c53);
    }
    int at1 = at + stride;
    int at2 = at1 + stride;
    int at3 = at2 + stride;
    int at4 = at3 + stride;
    int at5 = at4 + stride;
    if (add) {
      c00 = FloatVector.fromArray(SPECIES, c, at).add(c00);
      c01 = FloatVector.fromArray(SPECIES, c, at + LANES).add(c01);
      c02 = FloatVector.fromArray(SPECIES, c, at + 2 * LANES).add(c02);
      c03 = FloatVector.fromArray(SPECIES, c, at + 3 * LANES).add(c03);
      c10 = FloatVector.fromArray(SPECIES, c, at1).add(c10);
      c11 = FloatVector.fromArray(SPECIES, c, at1 + LANES).add(c11);
      c12 = FloatVector.fromArray(SPECIES, c, at1 + 2 * LANES).add(c12);
      c13 = FloatVector.fromArray(SPECIES, c, at1 + 3 * LANES).add(c13);
      c20 = FloatVector.fromArray(SPECIES, c, at2).add(c20);
      c21 = FloatVector.fromArray(SPECIES, c, at2 + LANES).add(c21);
      c22 = FloatVector.fromArray(SPECIES, c, at2 + 2 * LANES).add(c22);
      c23 = FloatVector.fromArray(SPECIES, c, at2 + 3 * LANES).add(c23);
      c30 = FloatVector.fromArray(SPECIES, c, at3).add(c30);
      c31 = FloatVector.fromArray(SPECIES, c, at3 + LANES).add(c31);
      c32 = FloatVector.fromArray(SPECIES, c, at3 + 2 * LANES).add(c32);
      c33 = FloatVector.fromArray(SPECIES, c, at3 + 3 * LANES).add(c33);
      c40 = FloatVector.fromArray(SPECIES, c, at4).add(c40);
      c41 = FloatVector.fromArray(SPECIES, c, at4 + LANES).add(c41);
      c42 = FloatVector.fromArray(SPECIES, c, at4 + 2 * LANES).add(c42);
      c43 = FloatVector.fromArray(SPECIES, c, at4 + 3 * LANES).add(c43);
      c50 = FloatVector.fromArray(SPECIES, c, at5).add(c50);
      c51 = FloatVector.fromArray(SPECIES, c, at5 + LANES).add(c51);
      c52 = FloatVector.fromArray(SPECIES, c, at5 + 2 * LANES).add(c52);
      c53 = FloatVector.fromArray(SPECIES, c, at5 + 3 * LANES).add(c53);
    }
    c00.intoArray(c, at);
    c01.intoArray(c, at + LANES);
    c02.intoArray(c, at + 2 * LANES);
    c03.intoArray(c, at + 3 * LANES);
    c10.intoArray(c, at1);
    c11.intoArray(c, at1 + LANES);
    c12.intoArray(c, at1 + 2 * LANES);
    c13.intoArray(c, at1 + 3 * LANES);
    c20.intoArray(c, at2);
    c21.intoArray(c, at2 + LANES);
    c22.intoArray(c, at2 + 2 * LANES);
    c23.intoArray(c, at2 + 3 * LANES);
    c30.intoArray(c, at3);
    c31.intoArray(c, at3 + LANES);
    c32.intoArray(c, at3 + 2 * LANES);
    c33.intoArray(c, at3 + 3 * LANES);
    c40.intoArray(c, at4);
    c41.intoArray(c, at4 + LANES);
    c42.intoArray(c, at4 + 2 * LANES);
    c43.intoArray(c, at4 + 3 * LANES);
    c50.intoArray(c, at5);
    c51.intoArray(c, at5 + LANES);
    c52.intoArray(c, at5 + 2 * LANES);
    c53.intoArray(c, at5 + 3 * LANES);
  }

  @Override
  void packStrips(Matrix<float[]> b, int start, int depth, int count, float[] strips) {
    if (b.columnStride() != 1) {
      super.packStrips(b, start, depth, count, strips);
      return;
    }
    float[] values = b.values();
    int down = b.rowStride();
    for (int band = 0; band < depth; band += BAND) {
      int end = Math.min(depth, band + BAND);
      for (int s = 0; s < count; s++) {
        for (int p = band; p < end; p++) {
          int from = start + p * down + s * COLUMNS;
          int to = (s * depth + p) * COLUMNS;
          FloatVector.fromArray(SPECIES, values, from).intoArray(strips, to);
          FloatVector.fromArray(SPECIES, values, from + LANES).intoArray(strips, to + LANES);
          FloatVector.fromArray(SPECIES, values, from + 2 * LANES)
              .intoArray(strips, to + 2 * LANES);
          FloatVector.fromArray(SPECIES, values, from + 3 * LANES)
              .intoArray(strips, to + 3 * LANES);
        }
      }
    }
  }
}
