package kindling.backend.cpu;

import java.util.Arrays;

/**
 * The scalar float tile, and the copies that the vector tiles inherit. The loops are written out
 * because the JIT keeps only local variables in registers.
 */
class FloatTile extends Tile<float[]> {
  private static final int COLUMNS = 2;

  /** A loop copies fewer elements in the time that the call takes. */
  private static final int SHORTEST_ARRAYCOPY = 8;

  FloatTile() {
    this(COLUMNS, 1);
  }

  FloatTile(int columns, int lanes) {
    super(columns, lanes, Float.BYTES);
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
    float c00 = 0;
    float c01 = 0;
    float c10 = 0;
    float c11 = 0;
    float c20 = 0;
    float c21 = 0;
    float c30 = 0;
    float c31 = 0;
    float c40 = 0;
    float c41 = 0;
    float c50 = 0;
    float c51 = 0;
    for (int p = 0; p < depth; p++) {
      float b0 = strips[strip + p * COLUMNS];
      float b1 = strips[strip + p * COLUMNS + 1];
      float a = slivers[sliver + p];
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

  private static void store(float left, float right, float[] base, int from, float[] c, int at) {
    c[at] = base[from] + left;
    c[at + 1] = base[from + 1] + right;
  }

  @Override
  final void copy(
      Matrix<float[]> from, int start, int height, int width, float[] to, int at, int stride) {
    float[] values = from.values();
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
      for (; j + 4 <= width; j += 4) {
        transposeFour(values, start + j * across, across, height, to, at + j, stride);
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
   * Four contiguous columns at once; more would not leave their addresses in registers. The two
   * ends of a row are stored first: their bounds checks cover the rest.
   */
  private static void transposeFour(
      float[] from, int start, int across, int height, float[] to, int at, int stride) {
    for (int i = start, t = at; i < start + height; i++, t += stride) {
      float first = from[i];
      float second = from[i + across];
      float third = from[i + 2 * across];
      to[t + 3] = from[i + 3 * across];
      to[t] = first;
      to[t + 1] = second;
      to[t + 2] = third;
    }
  }

  @Override
  final float[] allocate(int length) {
    return new float[length];
  }

  @Override
  final void clear(float[] values, int start, int end) {
    Arrays.fill(values, start, end, 0);
  }
}
