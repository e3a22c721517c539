package kindling.tensor;

import static kindling.tensor.Tape.edge;
import static kindling.tensor.Tape.record;

import java.util.function.BiConsumer;
import kindling.backend.ChannelsLast;
import kindling.backend.Convolutions;
import kindling.backend.GpuKernels;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.backend.Window;
import kindling.tensor.internal.Precision;
import org.jspecify.annotations.Nullable;

/**
 * A convolution of checked {@link Images}, and its gradients by the images and by the weight. Each
 * of the three is linear in both operands and has the other two as its gradients, so derivatives of
 * any order run on the same kernels.
 */
final class ConvolutionForms {
  private final String operation;
  private final Window window;
  private final long[] imageShape;
  private final long[] weightShape;
  private final long[] resultShape;
  private final boolean rounds;

  /** Whether the gradient by the images has its channels last, as they do. */
  private final boolean turnsImages;

  /** One of the three kernels, on its two factors. */
  private interface Form {
    boolean run(Convolutions kernels, Strided a, Strided b);
  }

  private ConvolutionForms(
      String operation,
      long[] imageShape,
      Tensor weight,
      long[] resultShape,
      Window window,
      boolean turnsImages) {
    this.turnsImages = turnsImages;
    this.operation = operation;
    this.window = window;
    this.imageShape = imageShape;
    weightShape = weight.shape();
    this.resultShape = resultShape;
    rounds = Precision.rounds(weight);
  }

  static Tensor of(
      String operation,
      Tensor images,
      Tensor weight,
      @Nullable Tensor bias,
      Window window,
      boolean mayTurn) {
    long[] resultShape = Images.resultShape(images, weight.size(0), window);
    boolean turns =
        mayTurn
            && images.numel() > 0
            && images
                .data
                .backend()
                .windows()
                .prefersChannelsLast(images.size(1), weight.data, window);
    return new ConvolutionForms(
            operation,
            images.shape(),
            weight,
            resultShape,
            window,
            turns && ChannelsLast.holds(images.data))
        .convolve(images, weight, bias, turns);
  }

  /** A transposed convolution, which is the gradient by images of the given shape. */
  static Tensor transposed(
      String operation, Tensor maps, Tensor weight, long[] imageShape, Window window) {
    return new ConvolutionForms(operation, imageShape, weight, maps.shape(), window, false)
        .imageGradient(maps, weight);
  }

  private Tensor convolve(Tensor images, Tensor weight, @Nullable Tensor bias, boolean turns) {
    Strided out = allocate(images, resultShape, turns);
    Strided shift = bias == null ? null : bias.data;
    compute(
        out,
        images,
        weight,
        (kernels, a, b) -> kernels.convolve(a, b, shift, window, out),
        (a, b) -> composed().convolve(a, b, shift, out));
    return record(
        operation,
        new Tensor(out),
        edge(images, grad -> imageGradient(grad, weight), weight),
        edge(weight, grad -> weightGradient(images, grad), images),
        bias == null ? null : edge(bias, ConvolutionForms::biasGradient));
  }

  private Tensor imageGradient(Tensor upstream, Tensor weight) {
    Strided out = allocate(weight, imageShape, turnsImages);
    compute(
        out,
        upstream,
        weight,
        (kernels, a, b) -> kernels.imageGradient(a, b, window, out),
        (a, b) -> composed().imageGradient(a, b, out));
    return record(
        operation,
        new Tensor(out),
        edge(upstream, grad -> convolve(grad, weight, null, false), weight),
        edge(weight, grad -> weightGradient(grad, upstream), upstream));
  }

  private Tensor weightGradient(Tensor images, Tensor upstream) {
    Strided out = allocate(images, weightShape, false);
    if (images.numel() == 0) {
      out.backend().fill(Scalar.of(0), out);
    } else {
      compute(
          out,
          images,
          upstream,
          (kernels, a, b) -> kernels.weightGradient(a, b, window, out),
          (a, b) -> composed().weightGradient(a, b, out));
    }
    return record(
        operation,
        new Tensor(out),
        edge(images, grad -> imageGradient(upstream, grad), upstream),
        edge(upstream, grad -> convolve(images, grad, null, false), images));
  }

  private static Strided allocate(Tensor like, long[] shape, boolean channelsLast) {
    return ChannelsLast.allocate(like.data.backend(), like.dtype(), shape, channelsLast);
  }

  private static Tensor biasGradient(Tensor grad) {
    return ChannelsLast.holds(grad.data)
        ? grad.permute(0, 2, 3, 1).flatten(0, 2).sum(0)
        : grad.sum(new int[] {2, 3}, false).sum(0);
  }

  private void compute(
      Strided out,
      Tensor first,
      Tensor second,
      Form form,
      BiConsumer<Strided, Strided> composition) {
    GpuKernels gpu = rounds ? GpuKernels.of(out) : null;
    if (out.count() == 0
        || (gpu != null && form.run(gpu.roundingConvolutions(), first.data, second.data))) {
      return;
    }
    Strided a = rounds ? Precision.rounded(first.data) : first.data;
    Strided b = rounds ? Precision.rounded(second.data) : second.data;
    if (!form.run(out.backend().windows(), a, b)) {
      composition.accept(a, b);
    }
  }

  private ComposedConvolution composed() {
    return new ComposedConvolution(window, imageShape, resultShape);
  }
}
