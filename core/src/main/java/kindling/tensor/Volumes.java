package kindling.tensor;

import kindling.backend.Slide;
import org.jspecify.annotations.Nullable;

/**
 * Convolutions of checked {@code [batch, channels, depth, height, width]} on the kernels for
 * images. Each position along the depth is an image, and the filter's depth joins its channels.
 */
final class Volumes {
  private Volumes() {}

  static Tensor convolve(
      String operation, Tensor volumes, Tensor weight, @Nullable Tensor bias, Slide[] slides) {
    Slide deep = slides[0];
    Tensor padded =
        deep.padding() == 0 ? volumes : volumes.pad(0, 0, 0, 0, deep.padding(), deep.padding());
    // [batch, positions, channels, taps, height, width]
    Tensor slabs =
        padded
            .unfold(2, deep.span(), deep.stride())
            .slice(5, 0, deep.span(), deep.dilation())
            .permute(0, 2, 1, 5, 3, 4);
    Tensor images = slabs.contiguous().flatten(2, 3).flatten(0, 1);
    Tensor out =
        ConvolutionForms.of(
            operation, images, weight.flatten(1, 2), bias, Images.window(slides), false);
    return out.reshape(slabs.size(0), slabs.size(1), out.size(1), out.size(2), out.size(3))
        .transpose(1, 2)
        .contiguous();
  }

  /** The transpose of {@link #convolve}, step by step, with a result of the given shape. */
  static Tensor transposed(
      String operation, Tensor maps, Tensor weight, long[] shape, Slide[] slides) {
    Slide deep = slides[0];
    Tensor images = maps.transpose(1, 2).flatten(0, 1);
    long[] spread = {images.size(0), shape[1] * deep.size(), shape[3], shape[4]};
    Tensor slabs =
        ConvolutionForms.transposed(
                operation, images, weight.flatten(1, 2), spread, Images.window(slides))
            .reshape(shape[0], maps.size(2), shape[1], deep.size(), shape[3], shape[4])
            .permute(0, 2, 1, 4, 5, 3);
    if (deep.dilation() > 1) {
      slabs =
          Kernels.factory(slabs)
              .zeros(Shapes.with(slabs.shape(), 5, deep.span()))
              .sliceScatter(slabs, 5, 0, deep.span(), deep.dilation());
    }
    long reached = (maps.size(2) - 1) * deep.stride() + deep.span();
    Tensor sums =
        new Unfolding(2, deep.span(), deep.stride()).fold(slabs, Shapes.with(shape, 2, reached));
    Tensor whole = deep.overhang() == 0 ? sums : sums.pad(0, 0, 0, 0, 0, -deep.overhang());
    return whole.narrow(2, deep.padding(), shape[2]).contiguous();
  }
}
