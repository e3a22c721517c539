package kindling.backend.cpu;

import java.util.Arrays;

/**
 * The scalar double tile, and the copies that the vector tiles inherit. The loops are written out
 * because the JIT keeps only local variables in registers.
 */
class DoubleTile extends Tile<double[]> {
  private static final int COLUMNS = 2;

  /** A loop copies fewer elements in the time that the call takes. */
  private static final int SHORTEST_ARRAYCOPY = 8;

  DoubleTile() {
    this(COLUMNS, 1);
  }

  DoubleTile(int columns, int lanes) {
    super(columns, lanes, Double.BYTES);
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
    double c00 = 0;
    double c01 = 0;
    double c10 = 0;
    double c11 = 0;
    double c20 = 0;
    double c21 = 0;
    double c30 = 0;
    double c31 = 0;
    double c40 = 0;
    double c41 = 0;
    double c50 = 0;
    double c51 = 0;
    for (int p = 0; p < depth; p++) {
      double b0 = strips[strip + p * COLUMNS];
      double b1 = strips[strip + p * COLUMNS + 1];
      double a = slivers[sliver + p];
      c00 = Math.fma(a, b0, c00);
      c01 = Math.fma(a, b1, c01);
      a = slivers[sliver + SLIVER_STRIDE + p];
      c10 = Math.fma(a, b0, c10);
      c11 = Math.fma(a, b1, c11);
      if (p == strips.length) {
        break; // Never taken: see Tile.multiply.
      }
      a = slivers[sliver + 2 * SLIVER_STRIDE + p];
      c20 = Math.fma(a, b0, c20);
      c21 = Math.fma(a, b1, c21);
      a = slivers[sliver + 3 * SLIVER_STRIDE + p];
      c30 = Math.fma(a, b0, c30);
      c31 = Math.fma(a, b1, c31);
      if (p == slivers.length) {
        break; // Never taken either.
      }
      a = slivers[sliver + 4 * SLIVER_STRIDE + p];
      c40 = Math.fma(a, b0, c40);
      c41 = Math.fma(a, b1, c41);
      a = slivers[sliver + 5 * SLIVER_STRIDE + p];
      c50 = Math.fma(a, b0, c50);
      c51 = Math.fma(a, b1, c51);
    }
    store(c00, c01, base, from, c, at);
    store(c10, c11, base, from + down, c, at + stride);
    store(c20, c21, base, from + 2 * down, c, at + 2 * stride);
    store(c30, c31, base, from + 3 * down, c, at + 3 * stride);
    store(c40, c41, base, from + 4 * down, c, at + 4 * stride);
    store(c50, c51, base, from + 5 * down, c, at + 5 * stride);
  }

  private static void store(
      double left, double right, double[] base, int from, double[] c, int at) {
    c[at] = base[from] + left;
    c[at + 1] = base[from + 1] + right;
  }

  @Override
  final void copy(
      Matrix<double[]> from, int start, int height, int width, double[] to, int at, int stride) {
    double[] values = from.values();
    int down = from.rowStride();
    int across = from.columnStride();
    if (across == 1 && width >= SHORTEST_ARRAYCOPY) {
      for (int i = 0; i < height; i++) {
        System.arraycopy(values, start + i * down, to, at + i * stride, width);
      }
      return;
    }
    int j = 0;
    if (down == 1) {
      for (; j + 8 <= width; j += 8) {
        transposeEight(values, start + j * across, across, height, to, at + j, stride);
      }
    }
    // What is left goes one element at a time, with the longer side in the inner loop.
    if (width - j > height) {
      for (int i = 0; i < height; i++) {
        for (int x = j; x < width; x++) {
          to[at + i * stride + x] = values[start + i * down + x * across];
        }
      }
      return;
    }
    for (; j < width; j++) {
      for (int i = 0, s = start + j * across, t = at + j; i < height; i++, s += down, t += stride) {
        to[t] = values[s];
      }
    }
  }

  /**
   * Eight contiguous columns at once, so that each cache line written is used well. The two ends of
   * a row are stored first: their bounds checks cover the rest.
   */
  private static void transposeEight(
      double[] from, int start, int across, int height, double[] to, int at, int stride) {
    for (int i = 0, t = at; i < height; i++, t += stride) {
      to[t + 7] = from[start + 7 * across + i];
      to[t] = from[start + i];
      to[t + 1] = from[start + across + i];
      to[t + 2] = from[start + 2 * across + i];
      to[t + 3] = from[start + 3 * across + i];
      to[t + 4] = from[start + 4 * across + i];
      to[t + 5] = from[start + 5 * across + i];
      to[t + 6] = from[start + 6 * across + i];
    }
  }

  @Override
  final double[] allocate(int length) {
    return new double[length];
  }

  @Override
  final void clear(double[] values, int start, int end) {
    Arrays.fill(values, start, end, 0);
  }
}
