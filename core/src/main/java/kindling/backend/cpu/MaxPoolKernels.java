package kindling.backend.cpu;

import java.util.Arrays;
import kindling.backend.Slide;
import kindling.backend.Strided;
import kindling.backend.Window;
import kindling.backend.cpu.simd.Provider;
import kindling.backend.cpu.simd.VectorWindowLoops;
import kindling.backend.cpu.threads.Threads;

/**
 * Max pooling and its gradient. Windows are small, so the inner loops run over positions instead,
 * through a table of the place that each tap reads, which all planes share.
 */
final class MaxPoolKernels {
  /** The entries of a table that stays in L1. */
  private static final int TABLE = 4096;

  /** With fewer windows than this to a plane, one call for each tap costs more than it saves. */
  private static final int FEWEST_WINDOWS = 16;

  private MaxPoolKernels() {}

  static void maxPool(Strided images, Window window, Strided values, Strided places) {
    int area = (int) images.count(2, 4);
    int positions = (int) values.count(2, 4);
    try (Dense<Object> x = Dense.of(images);
        Dense<Object> out = Dense.of(values);
        Dense<int[]> found = Dense.of(places)) {
      int taps = mostTaps(window.down(), images, 2) * mostTaps(window.across(), images, 3);
      int block = Math.min(positions, Math.max(1, TABLE / taps));
      Threads.forRanges(
          images.count(0, 2),
          ReduceKernels.rowGrain(4L * taps * positions),
          (start, end) -> {
            int[] table = new int[taps * block];
            float[] rivals = new float[block];
            for (int from = 0, n; from < positions; from += n) {
              n = Math.min(block, positions - from);
              tabulate(images, window, from, n, table);
              for (int plane = (int) start; plane < end; plane++) {
                int xAt = x.at + plane * area;
                int at = plane * positions + from;
                if (x.values instanceof float[] floats && n >= FEWEST_WINDOWS) {
                  float[] largest = (float[]) out.values;
                  gather(floats, xAt, table, 0, n, largest, out.at + at);
                  System.arraycopy(table, 0, found.values, found.at + at, n);
                  for (int row = n; row < taps * n; row += n) {
                    gather(floats, xAt, table, row, n, rivals, 0);
                    keepLarger(
                        rivals, table, row, largest, out.at + at, found.values, found.at + at, n);
                  }
                } else {
                  search(x.values, xAt, table, taps, n, found.values, found.at + at);
                  for (int p = at; p < at + n; p++) {
                    System.arraycopy(
                        x.values, xAt + found.values[found.at + p], out.values, out.at + p, 1);
                  }
                }
              }
            }
          });
    }
  }

  private static int mostTaps(Slide slide, Strided images, int axis) {
    return (int) Math.min(slide.size(), images.size(axis));
  }

  /** A row for each tap. A window that padding cuts short repeats its last element. */
  private static void tabulate(Strided images, Window window, int from, int n, int[] table) {
    Slide down = window.down();
    Slide across = window.across();
    long height = images.size(2);
    long width = images.size(3);
    long outWidth = across.positions(width);
    int rows = mostTaps(down, images, 2);
    int columns = mostTaps(across, images, 3);
    for (int p = 0; p < n; p++) {
      long row = (from + p) / outWidth;
      long column = (from + p) % outWidth;
      long top = down.tapsBefore(0, row);
      long bottom = down.tapsBefore(height, row) - 1;
      long left = across.tapsBefore(0, column);
      long right = across.tapsBefore(width, column) - 1;
      for (int i = 0, entry = p; i < rows; i++) {
        long line = down.element(row, Math.min(top + i, bottom)) * width;
        for (int j = 0; j < columns; j++, entry += n) {
          table[entry] = (int) (line + across.element(column, Math.min(left + j, right)));
        }
      }
    }
  }

  private static void gather(float[] x, int xAt, int[] table, int row, int n, float[] out, int at) {
    for (int p = 0; p < n; p++) out[at + p] = x[xAt + table[row + p]];
  }

  /** Vectors take no branch on the values, which no processor could predict. */
  private static void keepLarger(
      float[] rivals,
      int[] table,
      int row,
      float[] largest,
      int at,
      int[] places,
      int placesAt,
      int n) {
    int body =
        Provider.isVector()
            ? VectorWindowLoops.keepLarger(rivals, table, row, largest, at, places, placesAt, n)
            : 0;
    for (int p = body; p < n; p++) {
      if (rivals[p] > largest[at + p] || Float.isNaN(rivals[p])) {
        largest[at + p] = rivals[p];
        places[placesAt + p] = table[row + p];
      }
    }
  }

  private static void search(
      Object x, int xAt, int[] table, int taps, int n, int[] places, int at) {
    System.arraycopy(table, 0, places, at, n);
    for (int row = n; row < taps * n; row += n) {
      for (int p = 0; p < n; p++) {
        if (beats(x, xAt + table[row + p], xAt + places[at + p])) {
          places[at + p] = table[row + p];
        }
      }
    }
  }

  private static boolean beats(Object x, int later, int earlier) {
    if (x instanceof float[] floats) {
      return floats[later] > floats[earlier] || Float.isNaN(floats[later]);
    }
    if (x instanceof double[] doubles) {
      return doubles[later] > doubles[earlier] || Double.isNaN(doubles[later]);
    }
    long[] longs = (long[]) x;
    return longs[later] > longs[earlier];
  }

  static void unpool(Strided values, Strided places, Strided images) {
    int area = (int) images.count(2, 4);
    int positions = (int) values.count(2, 4);
    try (Dense<float[]> x = Dense.of(values);
        Dense<int[]> found = Dense.of(places);
        Dense<float[]> out = Dense.of(images)) {
      Threads.forRanges(
          images.count(0, 2),
          ReduceKernels.rowGrain(area),
          (start, end) -> {
            for (int plane = (int) start; plane < end; plane++) {
              int at = out.at + plane * area;
              Arrays.fill(out.values, at, at + area, 0);
              for (int p = plane * positions; p < (plane + 1) * positions; p++) {
                out.values[at + found.values[found.at + p]] += x.values[x.at + p];
              }
            }
          });
    }
  }
}
