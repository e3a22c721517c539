package kindling.backend.cpu;

import java.util.stream.IntStream;
import kindling.backend.Binary;
import kindling.backend.Slide;
import kindling.backend.Window;

/**
 * How a range of a window's positions over one plane maps to a matrix with a row for each tap and a
 * column for each position. It is worked out once, as runs, and serves every plane of that size.
 */
final class Patches {
  /** A loop moves fewer elements in the time that a call takes. */
  private static final int SHORTEST_CALL = 12;

  /** Three numbers a run: its start in the plane, its start in the matrix, and its length. */
  final int[] runs;

  /** The distance in the plane between a run's elements. */
  final int step;

  /** The places in the matrix that stand for padding. */
  private final int[] holes;

  /**
   * @param pitch the distance between the matrix's rows
   * @param joined whether a run may pass over holes to take in the next one, which makes a tap one
   *     long run where the output is as wide as the plane
   */
  Patches(Window window, int height, int width, int from, int to, int pitch, boolean joined) {
    Slide down = window.down();
    Slide across = window.across();
    int outWidth = (int) across.positions(width);
    step = (int) across.stride();
    IntStream.Builder found = IntStream.builder();
    IntStream.Builder padding = IntStream.builder();
    boolean joins = joined && step == 1 && down.stride() * width == outWidth;
    for (int tap = 0; tap < window.taps(); tap++) {
      long i = tap / across.size();
      long j = tap % across.size();
      long left = Math.min(outWidth, across.reaches(0, j));
      long right = Math.min(outWidth, across.reaches(width, j));
      int origin = tap * pitch - from;
      int done = from;
      int source = 0;
      int first = -1;
      for (int row = from / outWidth; row <= (to - 1) / outWidth; row++) {
        long line = down.element(row, i);
        int start = (int) Math.max(from, (long) row * outWidth + left);
        int end = (int) Math.min(to, (long) row * outWidth + right);
        if (line < 0 || line >= height || start >= end) {
          continue;
        }
        if (first >= 0 && !joins) {
          found.add(source).add(origin + first).add(done - first);
        }
        if (first < 0 || !joins) {
          source = (int) (line * width + across.element(start - row * outWidth, j));
          first = start;
        }
        for (; done < start; done++) padding.add(origin + done);
        done = end;
      }
      if (first >= 0) {
        found.add(source).add(origin + first).add(done - first);
      }
      for (; done < to; done++) padding.add(origin + done);
    }
    runs = found.build().toArray();
    holes = padding.build().toArray();
  }

  void unfold(float[] plane, int planeAt, float[] matrix, int matrixAt) {
    for (int r = 0; r < runs.length; r += 3) {
      int from = planeAt + runs[r];
      int to = matrixAt + runs[r + 1];
      int n = runs[r + 2];
      if (step == 1 && n >= SHORTEST_CALL) {
        System.arraycopy(plane, from, matrix, to, n);
      } else {
        for (int i = 0; i < n; i++, from += step) matrix[to + i] = plane[from];
      }
    }
    clearHoles(matrix, matrixAt);
  }

  /** Adds the matrix to the plane, and spoils the matrix. */
  void fold(float[] matrix, int matrixAt, float[] plane, int planeAt) {
    clearHoles(matrix, matrixAt);
    for (int r = 0; r < runs.length; r += 3) {
      int to = planeAt + runs[r];
      int from = matrixAt + runs[r + 1];
      int n = runs[r + 2];
      if (step == 1 && n >= SHORTEST_CALL) {
        Domains.FLOAT.map(Binary.ADD, plane, to, matrix, from, plane, to, n);
      } else {
        for (int i = 0; i < n; i++, to += step) plane[to] += matrix[from + i];
      }
    }
  }

  private void clearHoles(float[] matrix, int at) {
    for (int hole : holes) matrix[at + hole] = 0;
  }
}
