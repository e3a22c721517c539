package kindling.backend.cpu;

import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.backend.Slide;
import kindling.backend.Strided;
import kindling.backend.Window;
import kindling.backend.cpu.simd.Provider;
import kindling.backend.cpu.simd.RowLoops;
import kindling.backend.cpu.simd.VectorWindowLoops;
import kindling.backend.cpu.threads.Threads;
import org.jspecify.annotations.Nullable;

/**
 * An f32 convolution with one filter for each of a few channels, and its two gradients. As matrix
 * products, these would leave most of each tile empty.
 *
 * <p>A plane is copied, with its padding, into <i>sheets</i>: one for each remainder of the row and
 * the column by the stride. Every tap then reads one dense run of a sheet, which covers all
 * positions. The run also passes over the gaps between the result's rows.
 */
final class PlanarDepthwise {
  /** Runs are a multiple of this long, so that they are whole vectors. */
  private static final int LANES = RowLoops.LANES;

  private static final int LARGEST_BUFFER = 1 << 23;

  private final Strided images;
  private final Strided weight;
  private final Strided maps;
  private final int channels;
  private final int area;
  private final int taps;
  private final int outHeight;
  private final int outWidth;

  /** The distance between a sheet's rows, and between sheets. */
  private final int pitch;

  private final int sheet;
  private final int sheets;

  /** The length of the run that covers all positions. */
  private final int length;

  /** Where each tap's run begins in the sheets. */
  private final int[] offsets;

  /**
   * Three numbers for each part of a row: its start in the plane, in the sheets, and its length.
   */
  private final int[] runs;

  /** The distance in the plane between the elements of such a part. */
  private final int step;

  /**
   * Any of the three tensors may be the one to be written. {@code maps} is shaped as the output.
   */
  PlanarDepthwise(Strided images, Strided weight, Strided maps, Window window) {
    this.images = images;
    this.weight = weight;
    this.maps = maps;
    Slide down = window.down();
    Slide across = window.across();
    channels = (int) images.size(1);
    area = (int) images.count(2, 4);
    taps = (int) window.taps();
    outHeight = (int) maps.size(2);
    outWidth = (int) maps.size(3);
    step = (int) across.stride();
    pitch = (int) extent(across, outWidth);
    sheet = wholeVectors((int) extent(down, outHeight) * pitch);
    sheets = (int) (remainders(down) * remainders(across));
    length = wholeVectors((outHeight - 1) * pitch + outWidth);
    offsets = new int[taps];
    for (int tap = 0; tap < taps; tap++) {
      offsets[tap] =
          place(
              window,
              tap / across.size() * down.dilation(),
              tap % across.size() * across.dilation());
    }
    runs = runs(window);
  }

  /** Whether the convolution is depthwise, with sheets that are not mostly padding. */
  static boolean suit(Strided images, Strided weight, Strided maps, Window window) {
    double elements =
        (double) remainders(window.down())
            * (double) remainders(window.across())
            * Math.max(
                LANES,
                (double) extent(window.down(), maps.size(2))
                    * (double) extent(window.across(), maps.size(3)));
    return weight.size(1) == 1
        && weight.size(0) == images.size(1)
        && elements <= Math.min(LARGEST_BUFFER, 8 * (images.count(2, 4) + LANES));
  }

  private static long remainders(Slide slide) {
    return Math.min(slide.stride(), slide.span());
  }

  /** A sheet's size along an axis. */
  private static long extent(Slide slide, long positions) {
    return positions + (slide.span() - 1) / slide.stride();
  }

  private static int wholeVectors(int n) {
    return (n + LANES - 1) & -LANES;
  }

  /** Where an element of the padded plane lies in the sheets. */
  private int place(Window window, long row, long column) {
    long stride = window.down().stride();
    long number = row % stride * remainders(window.across()) + column % step;
    return (int) (number * sheet + row / stride * pitch + column / step);
  }

  private int[] runs(Window window) {
    Slide down = window.down();
    long left = window.across().padding();
    long width = images.size(3);
    IntStream.Builder found = IntStream.builder();
    for (long row = 0; row < images.size(2); row++) {
      long padded = row + down.padding();
      if (padded % down.stride() >= remainders(down)
          || padded / down.stride() >= extent(down, outHeight)) {
        continue;
      }
      for (long column = 0; column < Math.min(step, width); column++) {
        long n = Math.min((width - 1 - column) / step + 1, pitch - (column + left) / step);
        if ((column + left) % step < remainders(window.across()) && n > 0) {
          found
              .add((int) (row * width + column))
              .add(place(window, padded, column + left))
              .add((int) n);
        }
      }
    }
    return found.build().toArray();
  }

  void convolve(@Nullable Strided bias) {
    try (Dense<float[]> x = Dense.of(images);
        Dense<float[]> w = Dense.of(weight);
        Dense<float[]> b = bias == null ? null : Dense.of(bias);
        Dense<float[]> out = Dense.of(maps)) {
      forRanges(
          images.count(0, 2),
          (padded, sums, first, end) -> {
            for (int plane = first; plane < end; plane++) {
              int channel = plane % channels;
              toSheets(x.values, x.at + plane * area, padded);
              float start = b == null ? 0 : b.values[b.at + channel];
              WeightedSums.of(
                  padded,
                  0,
                  offsets,
                  0,
                  w.values,
                  w.at + channel * taps,
                  taps,
                  start,
                  sums,
                  0,
                  length);
              copyRows(sums, 0, pitch, out.values, out.at + plane * outHeight * outWidth, outWidth);
            }
          });
    }
  }

  /** Each sheet's gradient is a sum over its own taps, which read the upstream one backward. */
  void imageGradient() {
    int[] order =
        IntStream.range(0, taps)
            .boxed()
            .sorted(Comparator.comparingInt(tap -> offsets[tap]))
            .mapToInt(tap -> tap)
            .toArray();
    int[] shifts = Arrays.stream(order).map(tap -> -(offsets[tap] % sheet)).toArray();
    int[] counts = new int[sheets];
    Arrays.stream(offsets).forEach(offset -> counts[offset / sheet]++);
    try (Dense<float[]> upstream = Dense.of(maps);
        Dense<float[]> w = Dense.of(weight);
        Dense<float[]> out = Dense.of(images)) {
      forRanges(
          images.count(0, 2),
          (padded, spread, first, end) -> {
            float[] filter = new float[taps];
            for (int plane = first; plane < end; plane++) {
              for (int t = 0; t < taps; t++)
                filter[t] = w.values[w.at + plane % channels * taps + order[t]];
              copyRows(
                  upstream.values,
                  upstream.at + plane * outHeight * outWidth,
                  outWidth,
                  spread,
                  sheet,
                  pitch);
              for (int s = 0, tap = 0; s < sheets; tap += counts[s++]) {
                WeightedSums.of(
                    spread, sheet, shifts, tap, filter, tap, counts[s], 0, padded, s * sheet,
                    sheet);
              }
              fromSheets(padded, out.values, out.at + plane * area);
            }
          });
    }
  }

  /** One thread takes a channel of all images, and keeps {@link #LANES} totals for each tap. */
  void weightGradient() {
    // The vector loop takes three taps at a time.
    int[] threes = Arrays.copyOf(offsets, (taps + 2) / 3 * 3);
    try (Dense<float[]> x = Dense.of(images);
        Dense<float[]> upstream = Dense.of(maps);
        Dense<float[]> out = Dense.of(weight)) {
      forRanges(
          channels,
          (padded, spread, first, end) -> {
            float[] totals = new float[threes.length * LANES];
            for (int channel = first; channel < end; channel++) {
              Arrays.fill(totals, 0);
              for (int plane = channel; plane < images.count(0, 2); plane += channels) {
                toSheets(x.values, x.at + plane * area, padded);
                copyRows(
                    upstream.values,
                    upstream.at + plane * outHeight * outWidth,
                    outWidth,
                    spread,
                    0,
                    pitch);
                addProducts(padded, threes, spread, totals);
              }
              Domains.FLOAT.rows.sums(totals, 0, LANES, taps, out.values, out.at + channel * taps);
            }
          });
    }
  }

  private void addProducts(float[] padded, int[] threes, float[] spread, float[] totals) {
    if (Provider.isVector()) {
      VectorWindowLoops.addProducts(padded, threes, spread, length, totals);
      return;
    }
    for (int tap = 0; tap < taps; tap++) {
      for (int i = 0; i < length; i++) {
        int lane = tap * LANES + i % LANES;
        totals[lane] = Math.fma(padded[offsets[tap] + i], spread[i], totals[lane]);
      }
    }
  }

  /** Work with two arrays of zeros: one for the sheets, and one as long as two sheets. */
  @FunctionalInterface
  private interface Part {
    void run(float[] padded, float[] other, int first, int end);
  }

  private void forRanges(long count, Part part) {
    Threads.forRanges(
        count,
        ReduceKernels.rowGrain(maps.count() / count * taps / 4 + 1),
        (first, end) -> {
          try (Dense<float[]> padded = zeros(sheets * sheet + LANES);
              Dense<float[]> other = zeros(2 * sheet)) {
            part.run(padded.values, other.values, (int) first, (int) end);
          }
        });
  }

  private static Dense<float[]> zeros(int count) {
    Dense<float[]> array = Dense.allocate(DType.F32, count);
    Arrays.fill(array.values, 0, count, 0);
    return array;
  }

  private void copyRows(float[] from, int fromAt, int fromPitch, float[] to, int at, int toPitch) {
    for (int row = 0; row < outHeight; row++) {
      System.arraycopy(from, fromAt + row * fromPitch, to, at + row * toPitch, outWidth);
    }
  }

  private void toSheets(float[] x, int plane, float[] padded) {
    for (int r = 0; r < runs.length; r += 3) {
      int from = plane + runs[r];
      int to = runs[r + 1];
      int n = runs[r + 2];
      if (step == 1) {
        System.arraycopy(x, from, padded, to, n);
      } else {
        for (int i = 0; i < n; i++, from += step) padded[to + i] = x[from];
      }
    }
  }

  private void fromSheets(float[] padded, float[] x, int plane) {
    Arrays.fill(x, plane, plane + area, 0);
    for (int r = 0; r < runs.length; r += 3) {
      int to = plane + runs[r];
      int from = runs[r + 1];
      int n = runs[r + 2];
      if (step == 1) {
        System.arraycopy(padded, from, x, to, n);
      } else {
        for (int i = 0; i < n; i++, to += step) x[to] = padded[from + i];
      }
    }
  }
}
