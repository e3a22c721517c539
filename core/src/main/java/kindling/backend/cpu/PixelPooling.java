package kindling.backend.cpu;

import java.util.Arrays;
import kindling.backend.Slide;
import kindling.backend.Strided;
import kindling.backend.Window;
import kindling.backend.cpu.threads.Threads;

/**
 * Max pooling and its gradient on {@link Pixels}. The places, and the values of {@link #maxPool},
 * are whole channels-last tensors.
 */
final class PixelPooling {
  private PixelPooling() {}

  static void maxPool(Strided images, Window window, Strided values, Strided places) {
    Slide down = window.down();
    Slide across = window.across();
    int[] found = (int[]) CpuStorage.array(places);
    try (Pixels x = Pixels.reading(images);
        Pixels out = Pixels.writing(values)) {
      int taps = (int) (Math.min(down.size(), x.height) * Math.min(across.size(), x.width));
      int[][] rows = inside(down, x.height);
      int[][] columns = inside(across, x.width);
      Threads.forRanges(
          (long) out.count * out.height,
          ReduceKernels.rowGrain((long) taps * out.width * out.channels),
          (start, end) -> {
            int[] pixels = new int[taps];
            for (int line = (int) start; line < end; line++) {
              int image = x.index(line / out.height, 0, 0);
              int[] own = rows[line % out.height];
              for (int column = 0; column < out.width; column++) {
                int count = 0;
                for (int i : own) {
                  for (int j : columns[column]) pixels[count++] = i * x.width + j;
                }
                Domains.CHANNELS.largest(
                    x.values,
                    image,
                    pixels,
                    count,
                    out.values,
                    found,
                    out.index(0, line, column),
                    0,
                    x.channels);
              }
            }
          });
    }
  }

  /** For each position along an axis, the elements that its window reads. */
  private static int[][] inside(Slide slide, int length) {
    int[][] all = new int[(int) slide.positions(length)][];
    for (int p = 0; p < all.length; p++) {
      long first = slide.tapsBefore(0, p);
      all[p] = new int[(int) slide.tapsInside(length, p)];
      for (int t = 0; t < all[p].length; t++) all[p][t] = (int) slide.element(p, first + t);
    }
    return all;
  }

  static void unpool(Strided values, Strided places, Window window, Strided images) {
    int[] found = (int[]) CpuStorage.array(places);
    try (Pixels x = Pixels.reading(values);
        Pixels out = Pixels.writing(images)) {
      int n = x.channels;
      int[][] rows = inside(window.down(), out.height);
      int[][] columns = inside(window.across(), out.width);
      Threads.forRanges(
          x.count,
          ReduceKernels.rowGrain((long) out.area() * n),
          (start, end) -> {
            for (int image = (int) start, p = image * x.area() * n; image < end; image++) {
              int at = out.index(image, 0, 0);
              Arrays.fill(out.values, at, at + out.area() * n, 0);
              for (int[] lines : rows) {
                for (int column = 0; column < x.width; column++, p += n) {
                  for (int i : lines) {
                    for (int j : columns[column]) {
                      int pixel = i * out.width + j;
                      Domains.CHANNELS.addIfAt(
                          x.values, x.at + p, found, p, pixel, out.values, at + pixel * n, n);
                    }
                  }
                }
              }
            }
          });
    }
  }
}
