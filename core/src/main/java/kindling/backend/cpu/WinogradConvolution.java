package kindling.backend.cpu;

import static kindling.backend.cpu.WinogradTiles.GAP;
import static kindling.backend.cpu.WinogradTiles.POINTS;
import static kindling.backend.cpu.gemm.Gemm.ceilDiv;

import java.util.function.IntConsumer;
import kindling.DType;
import kindling.backend.Slide;
import kindling.backend.cpu.WinogradTiles.Grid;
import kindling.backend.cpu.gemm.Gemm;
import kindling.backend.cpu.gemm.Matrix;
import kindling.backend.cpu.gemm.Packing;
import kindling.backend.cpu.gemm.Tile;
import kindling.backend.cpu.threads.Threads;
import org.jspecify.annotations.Nullable;

/**
 * A 3 × 3 convolution by Winograd's F(4 × 4, 3 × 3) (Lavin and Gray, 2016), which multiplies 36
 * times for a tile of outputs where the direct one does 144 times.
 *
 * <p>The transforms would spread a NaN or an infinity over a whole tile. So an image with such a
 * result is computed again directly, and so is a weight's gradient.
 */
final class WinogradConvolution extends PixelConvolution {
  /** The outputs are taken in slices, for which the transformed weight has at most this size. */
  private static final int SLICE_ELEMENTS = POINTS * 128 * 256;

  private static final int NARROWEST_SLICE = 64;

  /** What transforming one channel of a tile costs, in multiply-adds for each of its points. */
  private static final int TRANSFORM_COST = 12;

  /** The tiles of one product in the weight's gradient, and the fewest in one of its totals. */
  private static final int GRADIENT_TILES = 96;

  private static final int TOTAL_TILES = 512;

  private final DirectConvolution direct;
  private final int top;
  private final int left;

  WinogradConvolution(DirectConvolution direct) {
    super(direct.images, direct.weight, direct.maps, direct.window);
    this.direct = direct;
    top = (int) window.down().padding();
    left = (int) window.across().padding();
  }

  /** Whether the layer has the form, and enough channels and pixels to repay the transforms. */
  static boolean repays(DirectConvolution layer) {
    if (!hasForm(layer.window.down()) || !hasForm(layer.window.across())) {
      return false;
    }
    Grid grid = Grid.over(layer.maps);
    double pairs = (double) layer.channels * layer.filters;
    double perTile = POINTS * (pairs + TRANSFORM_COST * (double) (layer.channels + layer.filters));
    double band = (grid.across() + 1.0) * Math.max(layer.channels, layer.filters);
    return perTile * grid.down() * grid.across() < 0.7 * 9 * pairs * layer.maps.area()
        && POINTS * band <= LARGEST_BUFFER
        && Math.max(layer.channels, layer.filters) * (long) NARROWEST_SLICE * POINTS
            <= LARGEST_BUFFER;
  }

  private static boolean hasForm(Slide slide) {
    return slide.size() == 3
        && slide.stride() == 1
        && slide.dilation() == 1
        && slide.padding() <= 2
        && slide.overhang() == 0;
  }

  private static int sliceWidth(int inputs) {
    return Math.max(1, SLICE_ELEMENTS / POINTS / inputs / NARROWEST_SLICE) * NARROWEST_SLICE;
  }

  @Override
  void convolve(@Nullable Dense<float[]> bias, Finisher finisher) {
    Transfer transfer = new Transfer(false, finisher);
    transfer.run(bias);
    transfer.forEachSpoiled(image -> direct.convolve(bias, finisher, image, image + 1));
  }

  /** This gradient is itself a convolution, with each filter turned by half a circle. */
  @Override
  void imageGradient() {
    Transfer transfer = new Transfer(true, Finisher.NONE);
    transfer.run(null);
    transfer.forEachSpoiled(image -> direct.imageGradient(image, image + 1));
  }

  /** Some outputs, from {@code first} on, with their transformed weight and a line of biases. */
  @SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
  private record Slice(
      int group,
      int first,
      int width,
      Packing<float[]> packing,
      Dense<float[]> points,
      float @Nullable [] biases) {}

  /** Names a slice's transformed weight. */
  private record Form(int groups, int firstOutput, boolean backward) {}

  /** A convolution from either side of the layer to the other. */
  private final class Transfer {
    private final boolean backward;
    private final Pixels from;
    private final Pixels to;
    private final int above;
    private final int before;
    private final int inputs;
    private final int outputs;
    private final Grid grid;
    private final boolean[] spoiled;
    private final Finisher finisher;

    /** The bands in a block. */
    private final int block;

    Transfer(boolean backward, Finisher finisher) {
      this.backward = backward;
      this.finisher = finisher;
      from = backward ? maps : images;
      to = backward ? images : maps;
      above = backward ? 2 - top : top;
      before = backward ? 2 - left : left;
      inputs = from.channels / groups;
      outputs = to.channels / groups;
      grid = Grid.over(to);
      spoiled = new boolean[to.count];
      // Each block reads the whole transformed weight, so a larger weight needs more tiles.
      int tiles = Math.max(24, Math.min(96, inputs * outputs / 256));
      int bands = ceilDiv(tiles, grid.across());
      while (bands * grid.across() % Tile.ROWS != 0 && bands * grid.across() < 2 * tiles) {
        bands++;
      }
      block = Math.min(bands, to.count * grid.down());
    }

    void run(@Nullable Dense<float[]> bias) {
      for (int group = 0; group < groups; group++) {
        run(group, bias);
      }
    }

    /** One of the nine, as {@code [inputs, outputs]}. */
    private Matrix<float[]> tap(int group, int tap) {
      return backward ? direct.tap(group, taps - 1 - tap) : direct.tap(group, tap).transposed();
    }

    private void run(int group, @Nullable Dense<float[]> bias) {
      for (int first = 0, width; first < outputs; first += width) {
        width = Math.min(sliceWidth(inputs), outputs - first);
        int firstOutput = group * outputs + first;
        Packing<float[]> packing = Gemm.FLOAT.packing(inputs, width);
        try (Dense<float[]> points = transformedWeight(group, first, packing)) {
          Slice slice =
              new Slice(
                  group, firstOutput, width, packing, points, biases(bias, firstOutput, width));
          Threads.forRanges(
              (long) to.count * grid.down(),
              block,
              (start, end) -> run(slice, (int) start, (int) end));
        }
      }
    }

    private float @Nullable [] biases(@Nullable Dense<float[]> bias, int first, int width) {
      if (bias == null) {
        return null;
      }
      float[] line = new float[to.width * width];
      Pixels.copy(bias.values, bias.at + first, 0, line, 0, width, to.width, width);
      return line;
    }

    private Dense<float[]> transformedWeight(int group, int first, Packing<float[]> packing) {
      int stride = packing.length() + GAP;
      return PackedWeights.pack(
          weight.view,
          new Form(groups, group * outputs + first, backward),
          POINTS * stride,
          1,
          (part, points) -> {
            Threads.forRanges(
                taps,
                ReduceKernels.rowGrain(stride),
                (start, end) -> {
                  for (int t = (int) start; t < end; t++) {
                    packing.pack(tap(group, t).from(0, first), 0, inputs, points, t * stride);
                  }
                });
            Threads.forRanges(
                packing.length(),
                MapKernels.GRAIN / 16,
                (start, end) -> WinogradFilters.toPoints(points, stride, (int) start, (int) end));
          });
    }

    private void run(Slice slice, int start, int end) {
      int stride = slice.packing.length() + GAP;
      try (WinogradTiles x = new WinogradTiles(from, slice.group * inputs, inputs, grid, block);
          WinogradTiles y = new WinogradTiles(to, slice.first, slice.width, grid, block)) {
        for (int band = start, bands; band < end; band += bands) {
          bands = Math.min(block, end - band);
          x.readInputs(band, bands, above, before);
          for (int p = 0; p < POINTS; p++) {
            slice.packing.multiply(
                0,
                bands * grid.across(),
                x.point(p),
                slice.points.values,
                p * stride,
                null,
                y.point(p));
          }
          y.writeOutputs(band, bands, slice.biases, spoiled);
          if (slice.first + slice.width == to.channels) {
            finisher.finish(firstPixel(band), firstPixel(band + bands) - firstPixel(band));
          }
        }
      }
    }

    private int firstPixel(int band) {
      return band / grid.down() * to.area() + band % grid.down() * WinogradTiles.SIDE * to.width;
    }

    void forEachSpoiled(IntConsumer action) {
      for (int image = 0; image < spoiled.length; image++) {
        if (spoiled[image]) {
          action.accept(image);
        }
      }
    }
  }

  @Override
  void weightGradient() {
    Grid grid = Grid.over(maps);
    int slices = ceilDiv(filters, sliceWidth(channels));
    Threads.forEach(
        groups * slices,
        part -> {
          int group = part / slices;
          int first = part % slices * sliceWidth(channels);
          int width = Math.min(sliceWidth(channels), filters - first);
          int pairs = width * channels;
          try (Dense<float[]> sums =
              sum(
                  maps.count * grid.down(),
                  ceilDiv(TOTAL_TILES, grid.across()),
                  taps * pairs,
                  (start, end, out, at) ->
                      weightGradient(group, first, width, start, end, out, at))) {
            TransposedCopy.of(
                sums.values,
                0,
                pairs,
                taps,
                pairs,
                weight.values,
                direct.tap(group, 0).index(first, 0),
                taps);
          }
        });
    if (!Float.isFinite(NormKernels.sum(weight.values, weight.at, (int) weight.view.count()))) {
      direct.weightGradient();
    }
  }

  /** Writes {@code [taps, width, channels]} for a slice of the filters and a range of bands. */
  private void weightGradient(
      int group, int first, int width, int start, int end, float[] out, int at) {
    Grid grid = Grid.over(maps);
    int block = ceilDiv(end - start, Math.max(1, (end - start) * grid.across() / GRADIENT_TILES));
    int stride = width * channels + GAP;
    try (Dense<float[]> points = Dense.allocate(DType.F32, POINTS, stride);
        WinogradTiles x = new WinogradTiles(images, group * channels, channels, grid, block);
        WinogradTiles y = new WinogradTiles(maps, group * filters + first, width, grid, block)) {
      for (int band = start, bands; band < end; band += bands) {
        bands = Math.min(block, end - band);
        x.readInputs(band, bands, top, left);
        y.readGradients(band, bands);
        for (int p = 0; p < POINTS; p++) {
          Matrix<float[]> total = new Matrix<>(points.values, p * stride, channels, 1);
          Gemm.FLOAT.multiply(
              width,
              channels,
              bands * grid.across(),
              y.point(p).transposed(),
              x.point(p),
              band == start ? null : total,
              total);
        }
      }
      WinogradFilters.toTaps(points.values, stride, out, at, width * channels);
    }
  }
}
