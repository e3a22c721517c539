package kindling.backend.cpu;

import static kindling.backend.cpu.Domains.CHANNELS;

import java.util.Arrays;
import kindling.DType;
import kindling.backend.Slide;
import kindling.backend.Window;
import kindling.backend.cpu.threads.Threads;
import org.jspecify.annotations.Nullable;

/**
 * A convolution with one filter for each channel. Each tap takes a row of positions at a time, and
 * passes over those at which it would read padding.
 */
final class DepthwiseConvolution extends PixelConvolution {
  /** The weight's gradient adds about this many positions before it starts a new sum. */
  private static final int SUMMED_POSITIONS = 256;

  /** For each column of taps, its first position inside the image, and how many are inside. */
  private final int[] firsts;

  private final int[] counts;

  /** The distance in the images between the pixels that a tap reads. */
  private final int step;

  /** One tap's work on {@code count} positions, with its starts in the three operands. */
  private interface Run {
    void over(int imageAt, int tapAt, int mapAt, int count);
  }

  DepthwiseConvolution(Pixels images, Dense<float[]> weight, Pixels maps, Window window) {
    super(images, weight, maps, window);
    Slide across = window.across();
    step = (int) across.stride() * groups;
    firsts = new int[(int) across.size()];
    counts = new int[firsts.length];
    for (int j = 0; j < firsts.length; j++) {
      firsts[j] = (int) across.reaches(0, j);
      counts[j] = (int) Math.min(maps.width, across.reaches(images.width, j)) - firsts[j];
    }
  }

  /** The rows are counted through the whole batch. */
  private void forEachTap(int row, Run run) {
    int image = row / maps.height;
    int y = row % maps.height;
    for (int i = 0; i < window.down().size(); i++) {
      int line = (int) window.down().element(y, i);
      for (int j = 0; j < firsts.length && line >= 0 && line < images.height; j++) {
        int column = (int) window.across().element(firsts[j], j);
        run.over(
            images.index(image, line, column),
            (i * firsts.length + j) * groups,
            maps.index(image, y, firsts[j]),
            counts[j]);
      }
    }
  }

  /** The weight as {@code [taps, channels]}. */
  private Dense<float[]> byTaps() {
    Dense<float[]> turned = Dense.allocate(DType.F32, taps, groups);
    TransposedCopy.of(weight.values, weight.at, taps, groups, taps, turned.values, 0, groups);
    return turned;
  }

  /** How many rows are worth a thread. */
  private long grain() {
    return ReduceKernels.rowGrain((long) maps.width * groups * taps / 2);
  }

  @Override
  void convolve(@Nullable Dense<float[]> bias, Finisher finisher) {
    try (Dense<float[]> w = byTaps()) {
      Run run =
          (imageAt, tapAt, mapAt, count) ->
              CHANNELS.addProducts(
                  images.values,
                  imageAt,
                  step,
                  w.values,
                  tapAt,
                  0,
                  maps.values,
                  mapAt,
                  groups,
                  count,
                  groups);
      Threads.forRanges(
          (long) maps.count * maps.height,
          grain(),
          (start, end) -> {
            for (int row = (int) start; row < end; row++) {
              int at = maps.index(0, row, 0);
              if (bias == null) {
                Arrays.fill(maps.values, at, at + maps.width * groups, 0);
              } else {
                Pixels.copy(bias.values, bias.at, 0, maps.values, at, groups, maps.width, groups);
              }
              forEachTap(row, run);
              finisher.finish(row * maps.width, maps.width);
            }
          });
    }
  }

  @Override
  void imageGradient() {
    try (Dense<float[]> w = byTaps()) {
      Run run =
          (imageAt, tapAt, mapAt, count) ->
              CHANNELS.addProducts(
                  maps.values,
                  mapAt,
                  groups,
                  w.values,
                  tapAt,
                  0,
                  images.values,
                  imageAt,
                  step,
                  count,
                  groups);
      Threads.forRanges(
          maps.count,
          (grain() - 1) / maps.height + 1,
          (start, end) -> {
            for (int image = (int) start; image < end; image++) {
              clearImages(image, image + 1);
              for (int y = 0; y < maps.height; y++) {
                forEachTap(image * maps.height + y, run);
              }
            }
          });
    }
  }

  @Override
  void weightGradient() {
    try (Dense<float[]> sums =
        sum(maps.count * maps.height, grain(), taps * groups, this::weightGradient)) {
      TransposedCopy.of(sums.values, 0, groups, taps, groups, weight.values, weight.at, taps);
    }
  }

  private void weightGradient(int start, int end, float[] total, int at) {
    int size = taps * groups;
    int rows = (SUMMED_POSITIONS - 1) / maps.width + 1;
    Arrays.fill(total, at, at + size, 0);
    try (Dense<float[]> sum = Dense.allocate(DType.F32, size)) {
      Run run =
          (imageAt, tapAt, mapAt, count) ->
              CHANNELS.addProducts(
                  images.values,
                  imageAt,
                  step,
                  maps.values,
                  mapAt,
                  groups,
                  sum.values,
                  tapAt,
                  0,
                  count,
                  groups);
      for (int first = start; first < end; first += rows) {
        Arrays.fill(sum.values, 0, size, 0);
        for (int row = first; row < Math.min(end, first + rows); row++) {
          forEachTap(row, run);
        }
        Pixels.add(sum.values, 0, total, at, size);
      }
    }
  }
}
