package kindling.tensor;

import java.util.Arrays;
import kindling.backend.Slide;
import kindling.backend.Window;

/**
 * Brings the inputs of convolution and pooling, with one axis or two and with or without a batch,
 * to the one form that kernels take: {@code [batch, channels, height, width]}, in a dtype to sum
 * in.
 */
final class Images {
  private Images() {}

  static void require(String operation, Tensor x, int axes) {
    Promotion.requireNumeric(operation, x);
    if (x.dim() != axes + 1 && x.dim() != axes + 2) {
      String image = axes == 1 ? "channels, length]" : "channels, height, width]";
      throw Shapes.error(operation, x, "the input must be [batch, " + image + " or [" + image);
    }
    if (x.data.count(x.dim() - axes - 1, x.dim()) == 0) {
      throw Shapes.error(operation, x, "only the batch dimension may be empty");
    }
  }

  /** Serves for a weight too, whose filters are a batch. */
  static Tensor of(Tensor x, int axes) {
    Tensor wide = x.to(Promotion.accumulated(x.dtype()));
    return x.dim() == 4
        ? wide
        : wide.reshape(
            x.dim() == axes + 2 ? x.size(0) : 1,
            x.size(-axes - 1),
            axes == 2 ? x.size(-2) : 1,
            x.size(-1));
  }

  static Window window(Slide[] slides) {
    return new Window(slides.length == 2 ? slides[0] : Slide.SINGLE, slides[slides.length - 1]);
  }

  /** The shape of a result with a value for each channel and each position of a window. */
  static long[] resultShape(Tensor images, long channels, Window window) {
    return new long[] {
      images.size(0),
      channels,
      window.down().positions(images.size(2)),
      window.across().positions(images.size(3))
    };
  }

  /** Gives a result the form and the dtype of the input {@code x}. */
  static Tensor restored(Tensor result, Tensor x, int axes) {
    Tensor typed = result.to(Promotion.computed(x.dtype()));
    if (x.dim() == 4) {
      return typed;
    }
    long[] shape = axes == 2 ? result.shape() : Shapes.without(result.shape(), 2);
    return typed.reshape(Arrays.copyOfRange(shape, shape.length - x.dim(), shape.length));
  }
}
