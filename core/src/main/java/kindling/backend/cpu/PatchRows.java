package kindling.backend.cpu;

import java.util.Arrays;
import java.util.stream.IntStream;
import kindling.backend.Slide;
import kindling.backend.Window;
import kindling.backend.cpu.gemm.LeftOperand;
import kindling.backend.cpu.gemm.Tile;
import org.jspecify.annotations.Nullable;

/**
 * The patches that a window covers, as a matrix that is never stored whole. It has a row for each
 * position in the batch, which holds each tap's channels in turn, and zeros for padding.
 */
final class PatchRows implements LeftOperand<float[]> {
  /** A loop moves fewer elements in the time that a call takes. */
  private static final int SHORTEST_CALL = 12;

  private final Pixels images;
  private final int firstChannel;
  private final int channels;
  private final int outHeight;
  private final int outWidth;
  private final Slide down;
  private final Slide across;

  /** How many taps lie side by side in the images, and so are moved as one run. */
  private final int runTaps;

  /** Each run's first tap, from the window's corner. */
  private final int[] runRows;

  private final int[] runColumns;

  /** Where each element of a patch lies from the window's corner, if the runs are short. */
  private final int @Nullable [] offsets;

  PatchRows(Pixels images, int firstChannel, int channels, Window window) {
    this.images = images;
    this.firstChannel = firstChannel;
    this.channels = channels;
    down = window.down();
    across = window.across();
    outHeight = (int) down.positions(images.height);
    outWidth = (int) across.positions(images.width);
    runTaps = across.dilation() == 1 && channels == images.channels ? (int) across.size() : 1;
    runRows = new int[(int) window.taps() / runTaps];
    runColumns = new int[runRows.length];
    for (int run = 0; run < runRows.length; run++) {
      runRows[run] = (int) down.element(0, (long) run * runTaps / across.size());
      runColumns[run] = (int) across.element(0, (long) run * runTaps % across.size());
    }
    int length = runTaps * channels;
    offsets =
        length >= SHORTEST_CALL
            ? null
            : IntStream.range(0, runRows.length * length)
                .map(
                    i ->
                        (runRows[i / length] * images.width + runColumns[i / length])
                                * images.channels
                            + i % length)
                .toArray();
  }

  @Override
  public void packSliver(
      Tile<float[]> tile, int row, int rows, int column, int columns, float[] sliver) {
    unfold(row, rows, column, columns, sliver, Tile.SLIVER_STRIDE);
  }

  void unfold(int row, int rows, int column, int columns, float[] to, int stride) {
    move(false, row, rows, column, column + columns, to, stride);
  }

  /** Adds whole rows, which follow one another in {@code from}, to the places that they cover. */
  void fold(int row, int rows, float[] from) {
    int depth = runRows.length * runTaps * channels;
    move(true, row, rows, 0, depth, from, depth);
  }

  private void move(
      boolean folds, int row, int rows, int start, int end, float[] matrix, int stride) {
    int x = row % outWidth;
    int y = row / outWidth % outHeight;
    int image = row / outWidth / outHeight;
    int last = runRows.length - 1;
    int step = (int) across.stride();
    // The positions of a line at which the window covers no padding to either side.
    int inner = (int) across.reaches(0, 0);
    int outer = (int) Math.min(outWidth, across.reaches(images.width, across.size() - 1));
    for (int r = 0, count; r < rows; r += count) {
      int line = y * (int) down.stride();
      int corner = images.index(image, line, x * step) + firstChannel;
      if (offsets != null
          && !folds
          && x >= inner
          && x < outer
          && line + runRows[0] >= 0
          && line + runRows[last] < images.height) {
        count = Math.min(rows - r, outer - x);
        gather(
            images.values,
            corner,
            step * images.channels,
            offsets,
            start,
            end,
            matrix,
            r * stride - start,
            stride,
            count);
      } else {
        count = 1;
        moveRuns(folds, corner, line, x * step, start, end, matrix, r * stride - start);
      }
      x += count;
      if (x == outWidth) {
        x = 0;
        if (++y == outHeight) {
          y = 0;
          image++;
        }
      }
    }
  }

  private static void gather(
      float[] x,
      int corner,
      int step,
      int[] offsets,
      int start,
      int end,
      float[] matrix,
      int row,
      int stride,
      int rows) {
    for (int i = start; i < end; i++) {
      for (int r = 0, from = corner + offsets[i], at = row + i;
          r < rows;
          r++, from += step, at += stride) {
        matrix[at] = x[from];
      }
    }
  }

  private void moveRuns(
      boolean folds, int corner, int top, int left, int start, int end, float[] matrix, int row) {
    int length = runTaps * channels;
    for (int run = start / length, origin = run * length; origin < end; run++, origin += length) {
      int line = top + runRows[run];
      int pixel = left + runColumns[run];
      // Within the run: the part that is asked for, and the part of that which is no padding.
      int first = Math.max(0, start - origin);
      int last = Math.min(length, end - origin);
      int from = first;
      int to = line < 0 || line >= images.height ? first : last;
      if (pixel < 0 || pixel + runTaps > images.width) {
        from = Math.min(to, Math.max(from, inRun(-pixel)));
        to = Math.max(from, Math.min(to, inRun(images.width - pixel)));
      }
      int at = row + origin;
      if (!folds && to - from < last - first) {
        Arrays.fill(matrix, at + first, at + last, 0);
      }
      int place = corner + (runRows[run] * images.width + runColumns[run]) * images.channels + from;
      if (to > from && folds) {
        Pixels.add(matrix, at + from, images.values, place, to - from);
      } else if (to > from) {
        System.arraycopy(images.values, place, matrix, at + from, to - from);
      }
    }
  }

  /** Where a tap starts within a run, or else the run's nearer end. */
  private int inRun(int tap) {
    return Math.max(0, Math.min(runTaps, tap)) * channels;
  }
}
