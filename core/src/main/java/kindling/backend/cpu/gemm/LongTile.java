package kindling.backend.cpu.gemm;

import java.util.Arrays;

/** The 64-bit integer tile: plain loops, whose sums wrap around. */
final class LongTile extends Tile<long[]> {
  private static final int COLUMNS = 2;

  LongTile() {
    super(COLUMNS, 1, Long.BYTES);
  }

  @Override
  public void multiplyTurned(
      int depth,
      long[] slivers,
      int sliver,
      long[] strips,
      int strip,
      long[] base,
      int from,
      int down,
      long[] c,
      int at,
      int stride) {
    multiply(
        depth,
        slivers,
        sliver,
        ROWS,
        1,
        TERM_STRIDE,
        strips,
        strip,
        base,
        from,
        down,
        c,
        at,
        stride);
  }

  @Override
  public void multiply(
      int depth,
      long[] slivers,
      int sliver,
      long[] strips,
      int strip,
      long[] base,
      int from,
      int down,
      long[] c,
      int at,
      int stride) {
    multiply(
        depth,
        slivers,
        sliver,
        ROWS,
        SLIVER_STRIDE,
        1,
        strips,
        strip,
        base,
        from,
        down,
        c,
        at,
        stride);
  }

  @Override
  public void multiplyShort(
      int depth,
      long[] slivers,
      int sliver,
      long[] strips,
      int strip,
      long[] base,
      int from,
      int down,
      long[] c,
      int at,
      int stride) {
    multiply(
        depth,
        slivers,
        sliver,
        SHORT_ROWS,
        SLIVER_STRIDE,
        1,
        strips,
        strip,
        base,
        from,
        down,
        c,
        at,
        stride);
  }

  private static void multiply(
      int depth,
      long[] slivers,
      int sliver,
      int rows,
      int rowStep,
      int termStep,
      long[] strips,
      int strip,
      long[] base,
      int from,
      int down,
      long[] c,
      int at,
      int stride) {
    for (int i = 0; i < rows; i++, from += down, at += stride) {
      long left = base[from];
      long right = base[from + 1];
      for (int p = 0; p < depth; p++) {
        long a = slivers[sliver + i * rowStep + p * termStep];
        left += a * strips[strip + p * COLUMNS];
        right += a * strips[strip + p * COLUMNS + 1];
      }
      c[at] = left;
      c[at + 1] = right;
    }
  }

  @Override
  public void copy(
      Matrix<long[]> from, int start, int height, int width, long[] to, int at, int stride) {
    long[] values = from.values();
    int down = from.rowStride();
    int across = from.columnStride();
    for (int i = 0; i < height; i++) {
      for (int j = 0; j < width; j++) {
        to[at + i * stride + j] = values[start + i * down + j * across];
      }
    }
  }

  @Override
  long[] allocate(int length) {
    return new long[length];
  }

  @Override
  void clear(long[] values, int start, int end) {
    Arrays.fill(values, start, end, 0);
  }
}
