package kindling.tensor;

import java.util.Arrays;
import kindling.backend.Slide;
import org.jspecify.annotations.Nullable;

/**
 * Convolutions, which as in PyTorch do not flip their filters. The input, the weight and the bias
 * have one dtype, and the input's batch dimension may be left out.
 */
public sealed interface ConvolutionOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  default Tensor conv1d(Tensor weight) {
    return conv1d(weight, Conv.defaults());
  }

  default Tensor conv1d(Tensor weight, Tensor bias) {
    return conv1d(weight, bias, Conv.defaults());
  }

  default Tensor conv1d(Tensor weight, Conv conv) {
    return conv1d(weight, null, conv);
  }

  /**
   * Convolves {@code [batch, in, length]} with a weight {@code [out, in / groups, size]}, and adds
   * a bias {@code [out]} unless it is null.
   */
  default Tensor conv1d(Tensor weight, @Nullable Tensor bias, Conv conv) {
    return convolved("conv1d", 1, weight, bias, conv);
  }

  default Tensor conv2d(Tensor weight) {
    return conv2d(weight, Conv.defaults());
  }

  default Tensor conv2d(Tensor weight, Tensor bias) {
    return conv2d(weight, bias, Conv.defaults());
  }

  default Tensor conv2d(Tensor weight, Conv conv) {
    return conv2d(weight, null, conv);
  }

  /**
   * Convolves {@code [batch, in, height, width]} with a weight {@code [out, in / groups, rows,
   * columns]}, and adds a bias {@code [out]} unless it is null.
   */
  default Tensor conv2d(Tensor weight, @Nullable Tensor bias, Conv conv) {
    return convolved("conv2d", 2, weight, bias, conv);
  }

  private Tensor convolved(
      String operation, int axes, Tensor weight, @Nullable Tensor bias, Conv conv) {
    Tensor x = self();
    Images.require(operation, x, axes);
    requireAlike(operation, "weight", weight);
    if (weight.dim() != axes + 2 || weight.numel() == 0) {
      String filter = axes == 1 ? "size]" : "rows, columns]";
      throw Shapes.error(
          operation, x, weight, "the weight must be [out, in / groups, " + filter + ", not empty");
    }
    long channels = x.size(-axes - 1);
    long groups = conv.groups();
    if (channels % groups != 0 || weight.size(0) % groups != 0) {
      throw Shapes.error(
          operation, x, weight, groups + " groups must divide the input and the output channels");
    }
    if (channels / groups != weight.size(1)) {
      throw Shapes.error(
          operation,
          x,
          weight,
          "the input has "
              + channels
              + " channels and the weight takes "
              + weight.size(1)
              + (groups == 1 ? "" : " in each of " + groups + " groups"));
    }
    if (bias != null) {
      requireAlike(operation, "bias", bias);
      if (!bias.layout().hasShape(weight.size(0))) {
        throw Shapes.error(
            operation, weight, bias, "the bias needs one value for each output channel");
      }
    }
    long[] size = Arrays.copyOfRange(weight.shape(), 2, weight.dim());
    Slide[] slides =
        PerAxis.slides(operation, x, axes, size, conv.stride(), conv.padding(), conv.dilation());
    Tensor images = Images.of(x, axes);
    Tensor out =
        ConvolutionForms.of(
            operation,
            images,
            Images.of(weight, axes),
            bias == null ? null : bias.to(images.dtype()),
            Images.window(slides));
    return Images.restored(out, x, axes);
  }

  private void requireAlike(String operation, String role, Tensor other) {
    Kernels.backend(operation, self(), other);
    if (other.dtype() != self().dtype()) {
      throw Promotion.error(
          operation,
          self(),
          "the "
              + role
              + " is "
              + other.dtype()
              + " "
              + Shapes.text(other)
              + "; convert one with to(dtype)");
    }
  }
}
