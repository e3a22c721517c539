package kindling.tensor;

import java.util.List;
import kindling.backend.Slide;
import kindling.backend.Window;

/**
 * Brings the inputs of convolution and pooling, with or without a batch, to the form that kernels
 * take: {@code [batch, channels, height, width]}, in a dtype to sum in. A line becomes an image of
 * one row, and a volume keeps its depth before the height.
 */
final class Images {
  private static final List<String> AXES =
      List.of("length", "height, width", "depth, height, width");

  private Images() {}

  static void require(String operation, Tensor x, int axes) {
    Promotion.requireNumeric(operation, x);
    if (x.dim() != axes + 1 && x.dim() != axes + 2) {
      String image = "channels, " + AXES.get(axes - 1) + "]";
      throw Shapes.error(operation, x, "the input must be [batch, " + image + " or [" + image);
    }
    if (x.data.count(x.dim() - axes - 1, x.dim()) == 0) {
      throw Shapes.error(operation, x, "only the batch dimension may be empty");
    }
  }

  /** Serves for a weight too, whose filters are a batch. */
  static Tensor of(Tensor x, int axes) {
    Tensor wide = x.to(Promotion.accumulated(x.dtype()));
    Tensor batch = x.dim() == axes + 2 ? wide : wide.unsqueeze(0);
    return axes == 1 ? batch.unsqueeze(2) : batch;
  }

  /** The window over the last two axes. */
  static Window window(Slide[] slides) {
    int last = slides.length - 1;
    return new Window(last == 0 ? Slide.SINGLE : slides[last - 1], slides[last]);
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

  static Tensor rowMajor(Tensor x) {
    return x.data.storage().isChannelsLast() ? x.copy() : x;
  }

  /** Gives a result the form and the dtype of the input {@code x}. */
  static Tensor restored(Tensor result, Tensor x, int axes) {
    Tensor typed = result.to(Promotion.computed(x.dtype()));
    Tensor batch = axes == 1 ? typed.squeeze(2) : typed;
    return x.dim() == axes + 2 ? batch : batch.squeeze(0);
  }
}
