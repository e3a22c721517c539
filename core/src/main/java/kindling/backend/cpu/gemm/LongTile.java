package kindling.backend.cpu.gemm;

import java.util.Arrays;

/** The 64-bit integer tile: plain loops, whose sums wrap around. */
final class LongTile extends Tile<long[]> {
  private static final int COLUMNS = 2;

  LongTile() {
    super(COLUMNS, 1, Long.BYTES);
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
    for (int i = 0; i < ROWS; i++, from += down, at += stride) {
      long left = base[from];
      long right = base[from + 1];
      for (int p = 0; p < depth; p++) {
        long a = slivers[sliver + i * SLIVER_STRIDE + p];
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
