package kindling.tensor;

import static kindling.tensor.Tape.record;

import java.util.Arrays;
import java.util.function.BiFunction;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.backend.ChannelsLast;
import kindling.backend.Slide;
import kindling.backend.Strided;
import kindling.backend.Window;
import kindling.tensor.internal.Precision;

/** Max and average pooling over one, two or three axes. */
final class Pooling {
  private Pooling() {}

  static Tensor max(String operation, Tensor x, int axes, Pool pool) {
    Slide[] slides = slides(operation, x, axes, pool);
    for (int i = 0; i < axes; i++) {
      if (skips(slides[i], x.size(i - axes))) {
        throw Shapes.error(
            operation, x, "a window of " + pool + " holds only padding; use a smaller dilation");
      }
    }
    Tensor out =
        pooled(Images.of(x, axes), slides, (images, window) -> max(operation, images, window));
    return Images.restored(out, x, axes);
  }

  /** Pools images. A volume is pooled within each plane, and then along its depth. */
  private static Tensor pooled(Tensor x, Slide[] slides, BiFunction<Tensor, Window, Tensor> pool) {
    if (slides.length < 3) {
      return pool.apply(x, Images.window(slides));
    }
    Tensor planes = pool.apply(x.flatten(1, 2), Images.window(slides));
    Tensor stacks = planes.reshape(x.size(0), x.size(1), x.size(2), planes.data.count(2, 4));
    Tensor out = pool.apply(stacks, new Window(slides[0], Slide.SINGLE));
    return out.reshape(x.size(0), x.size(1), out.size(2), planes.size(2), planes.size(3));
  }

  private static Tensor max(String operation, Tensor images, Window window) {
    long[] imageShape = images.shape();
    long[] shape = Images.resultShape(images, images.size(1), window);
    boolean channelsLast = images.dtype() == DType.F32 && ChannelsLast.holds(images.data);
    Strided values =
        ChannelsLast.allocate(images.data.backend(), images.dtype(), shape, channelsLast);
    Strided places = ChannelsLast.allocate(images.data.backend(), DType.I32, shape, channelsLast);
    if (values.count() > 0) {
      values.backend().windows().maxPool(images.data, window, values, places);
    }
    Tensor index = new Tensor(places);
    return record(
        operation,
        new Tensor(values),
        images,
        grad -> unpool(grad, index, window, imageShape),
        index);
  }

  /** Whether some window steps over a whole axis. */
  private static boolean skips(Slide slide, long length) {
    return slide.dilation() > length && counts(slide, length).anyMatch(count -> count == 0);
  }

  private static Tensor unpool(Tensor grad, Tensor places, Window window, long[] shape) {
    if (!Tape.isRecording() && grad.numel() > 0) {
      Strided out =
          ChannelsLast.allocate(
              grad.data.backend(), grad.dtype(), shape, ChannelsLast.holds(places.data));
      if (out.backend().windows().unpool(grad.data, places.data, window, out)) {
        return new Tensor(out);
      }
      out.storage().release();
    }
    return Kernels.factory(grad)
        .zeros()
        .expand(shape[0], shape[1], shape[2] * shape[3])
        .scatterAdd(2, places.flatten(2), grad.flatten(2))
        .reshape(shape);
  }

  static Tensor average(String operation, Tensor x, int axes, Pool pool) {
    if (Arrays.stream(pool.dilation()).anyMatch(dilation -> dilation != 1)) {
      throw Shapes.error(operation, x, "takes no dilation; divide a windowSum instead");
    }
    Slide[] slides = slides(operation, x, axes, pool);
    Tensor sums =
        pooled(Images.of(x, axes), slides, (images, window) -> sums(operation, images, window));
    Tensor counts = divisors(sums, x, slides, pool.countIncludePad());
    Tensor means = x.dtype().isFloatingPoint() ? sums.div(counts) : sums.truncDivide(counts);
    return Images.restored(means, x, axes);
  }

  /** Convolves each plane with ones, unless one window is the whole plane. */
  private static Tensor sums(String operation, Tensor images, Window window) {
    if (covers(window.down(), images.size(2)) && covers(window.across(), images.size(3))) {
      return images.sum(new int[] {2, 3}, true);
    }
    Tensor planes = images.reshape(images.data.count(0, 2), 1, images.size(2), images.size(3));
    Tensor ones = Kernels.factory(images).ones(1, 1, window.down().size(), window.across().size());
    return Precision.full(() -> ConvolutionForms.of(operation, planes, ones, null, window, false))
        .reshape(Images.resultShape(images, images.size(1), window));
  }

  private static boolean covers(Slide slide, long length) {
    return slide.size() == length && slide.padding() == 0;
  }

  /** How many elements each window has along an axis, without its padding. */
  private static LongStream counts(Slide slide, long length) {
    return LongStream.range(0, slide.positions(length)).map(p -> slide.tapsInside(length, p));
  }

  /** What each window's sum is divided by. An overhang never counts. */
  private static Tensor divisors(Tensor sums, Tensor x, Slide[] slides, boolean withPadding) {
    if (Arrays.stream(slides)
        .allMatch(slide -> slide.overhang() == 0 && (withPadding || slide.padding() == 0))) {
      return Kernels.factory(sums)
          .scalar(Arrays.stream(slides).mapToLong(Slide::size).reduce(1, (a, b) -> a * b));
    }
    Tensor product = Tensor.of(new long[] {1}, new long[0]);
    for (int i = 0; i < slides.length; i++) {
      Slide slide = slides[i];
      long length = x.size(i - slides.length);
      LongStream counts =
          withPadding
              ? LongStream.range(0, slide.positions(length))
                  .map(p -> slide.tapsBefore(length + slide.padding(), p))
              : counts(slide, length);
      product = product.unsqueeze(-1).mul(Tensor.of(counts.toArray()));
    }
    return product.to(sums.dtype()).to(sums.device());
  }

  private static Slide[] slides(String operation, Tensor x, int axes, Pool pool) {
    Images.require(operation, x, axes);
    Slide[] slides = PerAxis.slides(operation, x, axes, pool);
    if (Arrays.stream(slides).anyMatch(slide -> slide.padding() > slide.size() / 2)) {
      throw Shapes.error(operation, x, "the padding of " + pool + " is over half its size");
    }
    return slides;
  }
}
