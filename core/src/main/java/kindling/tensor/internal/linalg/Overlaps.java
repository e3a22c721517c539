package kindling.tensor.internal.linalg;

import static kindling.backend.cpu.simd.ColumnLoops.GRID_LANES;

/**
 * The dot products of some columns with some others. For a few long columns of floats, the matrix
 * product would spend more time packing than multiplying, so those are read where they lie.
 */
final class Overlaps {
  /** Six columns of so many rows fit in the first cache. Shorter ones go to the matrix product. */
  private static final int CHUNK = 1024;

  private static final int MOST_COLUMNS = 32;

  private Overlaps() {}

  /** A new {@code xᵀ y}. */
  static MatrixView of(MatrixView x, MatrixView y) {
    if (!(x.array instanceof float[] left && y.array instanceof float[] right && suits(x, y))) {
      return x.t().times(y);
    }
    int body = x.rows - x.rows % GRID_LANES;
    float[] totals = new float[GRID_LANES * x.columns * y.columns];
    for (int row = 0, height; row < body; row += height) {
      height = Math.min(CHUNK, body - row);
      for (int i = 0; i < x.columns; i += 4) {
        for (int j = 0; j < y.columns; j += 2) {
          Elements.LOOPS.addDotGrid(
              left,
              x.from(row, i).offset,
              x.across,
              right,
              y.from(row, j).offset,
              y.across,
              height,
              totals,
              place(i, j, y));
        }
      }
    }
    MatrixView overlaps = x.from(body, 0).t().times(y.from(body, 0));
    for (int i = 0; i < x.columns; i++) {
      for (int j = 0; j < y.columns; j++) {
        double sum = overlaps.get(i, j);
        for (int lane = 0; lane < GRID_LANES; lane++) {
          sum += totals[place(i, j, y) + lane];
        }
        overlaps.set(i, j, sum);
      }
    }
    return overlaps;
  }

  private static boolean suits(MatrixView x, MatrixView y) {
    boolean dense = x.down == 1 && y.down == 1;
    boolean wholeGrids = x.columns % 4 == 0 && y.columns % 2 == 0;
    return dense && wholeGrids && x.rows >= CHUNK && y.columns <= MOST_COLUMNS;
  }

  /** Where the totals of column i of x and column j of y start. */
  private static int place(int i, int j, MatrixView y) {
    return ((i - i % 4) * y.columns + 4 * j + i % 4) * GRID_LANES;
  }
}
