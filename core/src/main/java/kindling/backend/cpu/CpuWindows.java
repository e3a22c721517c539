package kindling.backend.cpu;

import java.util.function.BiConsumer;
import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.ChannelsLast;
import kindling.backend.Epilogue;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.backend.Window;
import kindling.backend.Windows;
import kindling.backend.cpu.threads.Threads;
import org.jspecify.annotations.Nullable;

/** The window kernels. The fused ones cover f32, where speed matters. */
final class CpuWindows implements Windows {
  private static final long PIECE_ELEMENTS = 1 << 19;

  /** Moves {@code n} elements, which lie {@code step} apart in the images. */
  @FunctionalInterface
  private interface Run {
    void move(int element, int step, int column, int n);
  }

  @Override
  public void unfold(Strided images, Window window, Strided columns) {
    unfold(Domains.of(images.dtype()), images, window, columns);
  }

  private static <A> void unfold(Domain<A> domain, Strided images, Window window, Strided columns) {
    CpuBackend.INSTANCE.fill(Scalar.of(0), columns);
    try (Dense<A> x = Dense.of(images);
        Dense<A> out = Dense.of(columns)) {
      forEachRun(
          x.view,
          window,
          columns,
          (element, step, column, n) ->
              domain.load(domain.dtype(), x.values, element, step, out.values, column, n));
    }
  }

  @Override
  public void fold(Strided columns, Window window, Strided images) {
    fold(Domains.of(images.dtype()), columns, window, images);
  }

  private static <A> void fold(Domain<A> domain, Strided columns, Window window, Strided images) {
    CpuBackend.INSTANCE.fill(Scalar.of(0), images);
    try (Dense<A> x = Dense.of(columns);
        Dense<A> out = Dense.of(images)) {
      forEachRun(
          images,
          window,
          x.view,
          (element, step, column, n) -> {
            A sums = Scratch.array(domain, 0, n);
            domain.load(domain.dtype(), out.values, element, step, sums, 0, n);
            domain.map(Binary.ADD, sums, 0, x.values, column, sums, 0, n);
            domain.store(sums, 0, domain.dtype(), out.values, element, step, n);
          });
    }
  }

  /** A plane's runs stay in order and on one thread. */
  private static void forEachRun(Strided images, Window window, Strided columns, Run run) {
    int height = (int) images.size(2);
    int width = (int) images.size(3);
    int positions = (int) columns.size(3);
    long matrix = columns.count(2, 4);
    Patches patches = new Patches(window, height, width, 0, positions, positions, false);
    int[] runs = patches.runs;
    Threads.forRanges(
        images.count(0, 2),
        ReduceKernels.rowGrain(matrix),
        (start, end) -> {
          for (long plane = start; plane < end; plane++) {
            int element = (int) (images.layout().offset() + plane * height * width);
            int column = (int) (columns.layout().offset() + plane * matrix);
            for (int r = 0; r < runs.length; r += 3) {
              run.move(element + runs[r], patches.step, column + runs[r + 1], runs[r + 2]);
            }
          }
        });
  }

  @Override
  public void maxPool(Strided images, Window window, Strided values, Strided places) {
    if (ChannelsLast.holds(places)) {
      PixelPooling.maxPool(images, window, values, places);
    } else {
      MaxPoolKernels.maxPool(images, window, values, places);
    }
  }

  @Override
  public void resample(
      Strided x, int axis, Strided starts, Strided columns, Strided weights, Strided out) {
    ResampleKernels.resample(x, axis, starts, columns, weights, out);
  }

  @Override
  public boolean unpool(Strided values, Strided places, Window window, Strided images) {
    if (images.dtype() != DType.F32) {
      return false;
    }
    if (ChannelsLast.holds(places)) {
      PixelPooling.unpool(values, places, window, images);
    } else {
      MaxPoolKernels.unpool(values, places, images);
    }
    return true;
  }

  @Override
  public boolean prefersChannelsLast(long channels, Strided weight, Window window) {
    return weight.dtype() == DType.F32 && PixelConvolution.suits(channels, weight, window);
  }

  @Override
  public boolean convolve(
      Strided images, Strided weight, @Nullable Strided bias, Window window, Strided out) {
    if (out.dtype() != DType.F32) {
      return false;
    }
    if (PixelConvolution.suits(images.size(1), weight, window)) {
      inPieces(
          images, out, weight, (x, y) -> convolveChannelsLast(x, weight, bias, window, null, y));
    } else if (PlanarDepthwise.suit(images, weight, out, window)) {
      new PlanarDepthwise(images, weight, out, window).convolve(bias);
    } else {
      new PlanarConvolution(images, weight, out, window).convolve(bias);
    }
    return true;
  }

  /**
   * Where an operand has to be copied to {@link Pixels}, takes a few images at a time: enough to
   * repay packing the weight again, and for each thread.
   */
  private static void inPieces(
      Strided from, Strided to, Strided weight, BiConsumer<Strided, Strided> work) {
    long count = from.size(0);
    long elements = Math.max(PIECE_ELEMENTS * Threads.limit(), 4 * weight.count());
    long piece =
        Pixels.needsCopy(from) || Pixels.needsCopy(to)
            ? Math.max(Threads.limit(), elements / (from.count(1, 4) + to.count(1, 4)))
            : count;
    for (long first = 0; first < count; first += piece) {
      long images = Math.min(piece, count - first);
      work.accept(from.slice(0, first, images, 1), to.slice(0, first, images, 1));
    }
  }

  @Override
  public void convolveChannelsLast(
      Strided images,
      Strided weight,
      @Nullable Strided bias,
      Window window,
      @Nullable Epilogue epilogue,
      Strided out) {
    try (Pixels x = Pixels.reading(images);
        Dense<float[]> w = Dense.of(weight);
        Dense<float[]> b = bias == null ? null : Dense.of(bias);
        Pixels y = Pixels.writing(out);
        PixelEpilogue then = epilogue == null ? null : new PixelEpilogue(epilogue, y)) {
      PixelConvolution.of(x, w, y, window)
          .convolve(b, then == null ? PixelConvolution.Finisher.NONE : then);
    }
  }

  @Override
  public boolean imageGradient(Strided upstream, Strided weight, Window window, Strided out) {
    if (out.dtype() != DType.F32) {
      return false;
    }
    if (PixelConvolution.suits(out.size(1), weight, window)) {
      inPieces(
          upstream,
          out,
          weight,
          (maps, images) -> {
            try (Pixels y = Pixels.reading(maps);
                Dense<float[]> w = Dense.of(weight);
                Pixels x = Pixels.writing(images)) {
              PixelConvolution.of(x, w, y, window).imageGradient();
            }
          });
    } else if (PlanarDepthwise.suit(out, weight, upstream, window)) {
      new PlanarDepthwise(out, weight, upstream, window).imageGradient();
    } else {
      new PlanarConvolution(out, weight, upstream, window).imageGradient();
    }
    return true;
  }

  @Override
  public boolean weightGradient(Strided images, Strided upstream, Window window, Strided out) {
    if (out.dtype() != DType.F32) {
      return false;
    }
    if (PixelConvolution.suits(images.size(1), out, window)) {
      try (Pixels x = Pixels.reading(images);
          Pixels y = Pixels.reading(upstream);
          Dense<float[]> w = Dense.of(out)) {
        PixelConvolution.of(x, w, y, window).weightGradient();
      }
    } else if (PlanarDepthwise.suit(images, out, upstream, window)) {
      new PlanarDepthwise(images, out, upstream, window).weightGradient();
    } else {
      new PlanarConvolution(images, out, upstream, window).weightGradient();
    }
    return true;
  }
}
