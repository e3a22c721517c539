package kindling.tensor;

import static kindling.tensor.Tape.record;

import java.util.Arrays;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.backend.Slide;
import kindling.backend.Strided;
import kindling.backend.Window;

/** Max and average pooling over one axis or two. */
final class Pooling {
  private Pooling() {}

  static Tensor max(String operation, Tensor x, int axes, Pool pool) {
    Window window = window(operation, x, axes, pool);
    Tensor images = Images.of(x, axes);
    if (skips(window.down(), images.size(2)) || skips(window.across(), images.size(3))) {
      throw Shapes.error(
          operation, x, "a window of " + pool + " holds only padding; use a smaller dilation");
    }
    long[] imageShape = images.shape();
    long[] shape = Images.resultShape(images, images.size(1), window);
    Strided values = images.data.backend().allocate(images.dtype(), shape);
    Strided places = images.data.backend().allocate(DType.I32, shape);
    if (values.count() > 0) {
      values.backend().windows().maxPool(images.data, window, values, places);
    }
    Tensor index = new Tensor(places);
    Tensor out =
        record(
            operation,
            new Tensor(values),
            images,
            grad -> unpool(grad, index, window, imageShape),
            index);
    return Images.restored(out, x, axes);
  }

  /** Whether some window steps over a whole axis. */
  private static boolean skips(Slide slide, long length) {
    return slide.dilation() > length && counts(slide, length).anyMatch(count -> count == 0);
  }

  private static Tensor unpool(Tensor grad, Tensor places, Window window, long[] shape) {
    if (!Tape.isRecording() && grad.numel() > 0) {
      Strided out = grad.data.backend().allocate(grad.dtype(), shape);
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
    Window window = window(operation, x, axes, pool);
    Tensor images = Images.of(x, axes);
    Tensor sums = sums(operation, images, window);
    Tensor counts =
        pool.countIncludePad()
            ? Kernels.factory(sums).scalar(window.taps())
            : counts(window.down(), images, 2).unsqueeze(1).mul(counts(window.across(), images, 3));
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
    return ConvolutionForms.of(operation, planes, ones, null, window)
        .reshape(Images.resultShape(images, images.size(1), window));
  }

  private static boolean covers(Slide slide, long length) {
    return slide.size() == length && slide.padding() == 0;
  }

  /** How many elements each window has along an axis, without its padding. */
  private static LongStream counts(Slide slide, long length) {
    return LongStream.range(0, slide.positions(length)).map(p -> slide.tapsInside(length, p));
  }

  private static Tensor counts(Slide slide, Tensor images, int axis) {
    return Tensor.of(counts(slide, images.size(axis)).toArray())
        .to(images.dtype())
        .to(images.device());
  }

  private static Window window(String operation, Tensor x, int axes, Pool pool) {
    Images.require(operation, x, axes);
    Slide[] slides =
        PerAxis.slides(
            operation, x, axes, pool.size(), pool.stride(), pool.padding(), pool.dilation());
    if (Arrays.stream(slides).anyMatch(slide -> slide.padding() > slide.size() / 2)) {
      throw Shapes.error(operation, x, "the padding of " + pool + " is over half its size");
    }
    return Images.window(slides);
  }
}
