package kindling.backend.cpu;

import java.util.Arrays;
import kindling.DType;
import kindling.backend.Slide;
import kindling.backend.Strided;
import kindling.backend.Window;
import kindling.backend.cpu.threads.Threads;
import org.jspecify.annotations.Nullable;

/**
 * An f32 convolution and its two gradients on {@link Pixels}. Each method writes one of the three
 * operands. The algorithm, and so the rounding, follows from the shapes of one image and the
 * weight.
 */
abstract class PixelConvolution {
  /** With fewer filters in a group, vectors along the channels would be mostly empty. */
  private static final int FEWEST_FILTERS = 12;

  /** Keeps every index that is worked out from a window within an int. */
  private static final int LARGEST_SETTING = 1 << 12;

  /** Bounds a working array. */
  static final int LARGEST_BUFFER = 1 << 24;

  /** The weight's gradient is the sum of at most this many totals, each made by one thread. */
  private static final int MOST_TOTALS = 16;

  final Pixels images;

  /** Shaped as the output. */
  final Pixels maps;

  final Dense<float[]> weight;
  final Window window;
  final int groups;
  final int taps;

  /** The input and the output channels of one group. */
  final int channels;

  final int filters;

  PixelConvolution(Pixels images, Dense<float[]> weight, Pixels maps, Window window) {
    this.images = images;
    this.maps = maps;
    this.weight = weight;
    this.window = window;
    channels = (int) weight.view.size(1);
    groups = images.channels / channels;
    filters = maps.channels / groups;
    taps = (int) window.taps();
  }

  /** Whether these kernels take the layer. The others run along the planes of single channels. */
  static boolean suits(long inputChannels, Strided weight, Window window) {
    long groups = inputChannels / weight.size(1);
    long filters = weight.size(0) / groups;
    return (filters == 1 && weight.size(1) == 1 ? groups : filters) >= FEWEST_FILTERS
        && weight.count() / groups <= LARGEST_BUFFER
        && weight.count(1, 4) <= LARGEST_BUFFER / 256
        && isModest(window.down())
        && isModest(window.across());
  }

  private static boolean isModest(Slide slide) {
    return Math.max(slide.span(), Math.max(slide.stride(), slide.padding())) <= LARGEST_SETTING;
  }

  static PixelConvolution of(Pixels images, Dense<float[]> weight, Pixels maps, Window window) {
    DirectConvolution direct = new DirectConvolution(images, weight, maps, window);
    if (direct.filters == 1) {
      return new DepthwiseConvolution(images, weight, maps, window);
    }
    return WinogradConvolution.repays(direct) ? new WinogradConvolution(direct) : direct;
  }

  /** Is given each output pixel once, soon after all its channels have been written. */
  interface Finisher {
    Finisher NONE = (firstPixel, pixels) -> {};

    void finish(int firstPixel, int pixels);
  }

  abstract void convolve(@Nullable Dense<float[]> bias, Finisher finisher);

  abstract void imageGradient();

  abstract void weightGradient();

  /** Overwrites the numbers from {@code at} on with a sum over some units of the batch. */
  interface PartialSum {
    void over(int start, int end, float[] out, int at);
  }

  /**
   * Adds up {@code size} numbers over all units, in parts that follow from the arguments alone.
   *
   * @param grain the fewest units that are worth a total of their own
   */
  static Dense<float[]> sum(int units, long grain, int size, PartialSum part) {
    int count =
        (int)
            Math.max(1, Math.min(Math.min(MOST_TOTALS, units / grain), LARGEST_BUFFER / 4 / size));
    Dense<float[]> totals = Dense.allocate(DType.F32, count, size);
    Threads.forEach(
        count,
        total ->
            part.over(
                (int) ((long) units * total / count),
                (int) ((long) units * (total + 1) / count),
                totals.values,
                total * size));
    for (int total = 1; total < count; total++) {
      Pixels.add(totals.values, total * size, totals.values, 0, size);
    }
    return totals;
  }

  void clearImages(int first, int end) {
    Arrays.fill(images.values, images.index(first, 0, 0), images.index(end, 0, 0), 0);
  }
}
