package kindling.backend.cpu;

import static kindling.backend.cpu.gemm.Packing.BLOCK_ROWS;

import kindling.DType;
import kindling.backend.Slide;
import kindling.backend.Window;
import kindling.backend.cpu.gemm.Gemm;
import kindling.backend.cpu.gemm.LeftOperand;
import kindling.backend.cpu.gemm.Matrix;
import kindling.backend.cpu.gemm.Packing;
import kindling.backend.cpu.gemm.Tile;
import kindling.backend.cpu.threads.Threads;
import org.jspecify.annotations.Nullable;

/** A convolution as the product of its {@link PatchRows} with its weight, which is packed once. */
final class DirectConvolution extends PixelConvolution {
  /** The most positions that the weight's gradient takes in one product. */
  private static final int GRADIENT_ROWS = 256;

  /** Names a packed copy of the weight. */
  private record Form(int groups, int group, boolean forGradient) {}

  /** The length of a filter. */
  private final int depth;

  /** Whether each patch is the pixel at its own position. */
  private final boolean pointwise;

  DirectConvolution(Pixels images, Dense<float[]> weight, Pixels maps, Window window) {
    super(images, weight, maps, window);
    depth = taps * channels;
    pointwise = window.down().equals(Slide.SINGLE) && window.across().equals(Slide.SINGLE);
  }

  private PatchRows patches(int group) {
    return new PatchRows(images, group * channels, channels, window);
  }

  /** One tap of a group's weight, as {@code [filters, channels]}. */
  Matrix<float[]> tap(int group, int tap) {
    return new Matrix<>(weight.values, weight.at + group * filters * depth + tap, depth, taps);
  }

  /** How many positions are worth a thread. */
  private long grain() {
    return BLOCK_ROWS * ReduceKernels.rowGrain((long) depth * filters * BLOCK_ROWS / 16);
  }

  @Override
  void convolve(@Nullable Dense<float[]> bias, Finisher finisher) {
    convolve(bias, finisher, 0, images.count);
  }

  void convolve(@Nullable Dense<float[]> bias, Finisher finisher, int firstImage, int endImage) {
    Packing<float[]> packing = Gemm.FLOAT.packing(depth, filters);
    for (int group = 0; group < groups; group++) {
      try (Dense<float[]> packed = packed(group, packing)) {
        LeftOperand<float[]> rows = pointwise ? images.matrix(group * channels) : patches(group);
        Matrix<float[]> shift =
            bias == null ? null : new Matrix<>(bias.values, bias.at + group * filters, 0, 1);
        Matrix<float[]> out = maps.matrix(group * filters);
        int first = firstImage * maps.area();
        Finisher own = group == groups - 1 ? finisher : Finisher.NONE;
        Threads.forRanges(
            (endImage - firstImage) * (long) maps.area(),
            grain(),
            (start, end) -> {
              for (int row = first + (int) start, n; row < first + end; row += n) {
                n = Packing.blockRows(first + (int) end - row);
                packing.multiply(row, n, rows, packed.values, 0, shift, out);
                own.finish(row, n);
              }
            });
      }
    }
  }

  private Dense<float[]> packed(int group, Packing<float[]> packing) {
    return PackedWeights.pack(
        weight.view,
        new Form(groups, group, false),
        packing.length(),
        1,
        (part, out) -> {
          for (int tap = 0; tap < taps; tap++) {
            packing.pack(tap(group, tap).transposed(), tap * channels, channels, out, 0);
          }
        });
  }

  @Override
  void imageGradient() {
    imageGradient(0, images.count);
  }

  /** An image stays on one thread, which adds its patches in order. */
  void imageGradient(int firstImage, int endImage) {
    Packing<float[]> packing = Gemm.FLOAT.packing(filters, depth);
    for (int each = 0; each < groups; each++) {
      int group = each;
      try (Dense<float[]> packed =
          PackedWeights.pack(
              weight.view,
              new Form(groups, group, true),
              packing.length(),
              1,
              (part, out) -> packForGradient(group, packing, out))) {
        Threads.forRanges(
            endImage - firstImage,
            (grain() - 1) / maps.area() + 1,
            (start, end) ->
                imageGradient(
                    group,
                    firstImage + (int) start,
                    firstImage + (int) end,
                    packing,
                    packed.values));
      }
    }
  }

  /** As {@code [filters, taps * channels]}, whereas a stored filter has each channel's taps. */
  private void packForGradient(int group, Packing<float[]> packing, float[] packed) {
    if (taps == 1) {
      packing.pack(tap(group, 0), 0, filters, packed, 0);
      return;
    }
    int band = 16;
    try (Dense<float[]> rows = Dense.allocate(DType.F32, band, depth)) {
      for (int first = 0; first < filters; first += band) {
        int count = Math.min(band, filters - first);
        for (int f = 0; f < count; f++) {
          TransposedCopy.of(
              weight.values,
              tap(group, 0).index(first + f, 0),
              taps,
              channels,
              taps,
              rows.values,
              f * depth,
              channels);
        }
        packing.pack(new Matrix<>(rows.values, 0, depth, 1), first, count, packed, 0);
      }
    }
  }

  private void imageGradient(
      int group, int firstImage, int endImage, Packing<float[]> packing, float[] packed) {
    int first = firstImage * maps.area();
    int end = endImage * maps.area();
    Matrix<float[]> upstream = maps.matrix(group * filters);
    if (pointwise) {
      packing.multiply(
          first, end - first, upstream, packed, 0, null, images.matrix(group * channels));
      return;
    }
    PatchRows patches = patches(group);
    int block = BLOCK_ROWS / 2;
    int cleared = group == 0 ? firstImage : endImage;
    try (Dense<float[]> products = Dense.allocate(DType.F32, block, depth)) {
      Matrix<float[]> out = new Matrix<>(products.values, 0, depth, 1);
      for (int row = first, rows; row < end; row += rows) {
        rows = Math.min(block, end - row);
        // Just before an image is added to, so that it is still in the cache.
        for (; cleared <= (row + rows - 1) / maps.area(); cleared++) {
          clearImages(cleared, cleared + 1);
        }
        packing.multiply(0, rows, upstream.from(row, 0), packed, 0, null, out);
        patches.fold(row, rows, products.values);
      }
    }
  }

  @Override
  void weightGradient() {
    for (int each = 0; each < groups; each++) {
      int group = each;
      try (Dense<float[]> sums =
          sum(
              maps.count * maps.area(),
              Math.max(grain(), 4 * Tile.MAX_DEPTH),
              filters * depth,
              (start, end, out, at) ->
                  weightGradient(group, start, end, new Matrix<>(out, at, depth, 1)))) {
        for (int f = 0; f < filters; f++) {
          TransposedCopy.of(
              sums.values,
              f * depth,
              channels,
              taps,
              channels,
              weight.values,
              tap(group, 0).index(f, 0),
              taps);
        }
      }
    }
  }

  private void weightGradient(int group, int start, int end, Matrix<float[]> total) {
    Matrix<float[]> upstream = maps.matrix(group * filters);
    if (pointwise) {
      Matrix<float[]> x = images.matrix(group * channels).from(start, 0);
      Gemm.FLOAT.multiply(
          filters, depth, end - start, upstream.from(start, 0).transposed(), x, null, total);
      return;
    }
    PatchRows patches = patches(group);
    try (Dense<float[]> block = Dense.allocate(DType.F32, GRADIENT_ROWS, depth)) {
      Matrix<float[]> x = new Matrix<>(block.values, 0, depth, 1);
      for (int row = start, rows; row < end; row += rows) {
        rows = Math.min(GRADIENT_ROWS, end - row);
        patches.unfold(row, rows, 0, depth, block.values, depth);
        Gemm.FLOAT.multiply(
            filters,
            depth,
            rows,
            upstream.from(row, 0).transposed(),
            x,
            row == start ? null : total,
            total);
      }
    }
  }
}
