package kindling.tensor;

import java.util.Arrays;
import java.util.List;
import kindling.ShapeException;
import kindling.backend.Backend;
import kindling.backend.ChannelsLast;
import kindling.backend.Epilogue;
import kindling.backend.Slide;
import kindling.backend.Strided;
import kindling.backend.Window;
import org.jspecify.annotations.Nullable;

/** One call of a convolution or of its transpose: its checks, and its way to the kernels. */
record Convolving(
    String operation, int axes, Tensor x, Tensor weight, @Nullable Tensor bias, Conv conv) {
  private static final List<String> FILTERS =
      List.of("size", "rows, columns", "depth, rows, columns");

  Tensor forward() {
    return forward(false);
  }

  /** {@code mayTurn} lets the result have its channels last. */
  Tensor forward(boolean mayTurn) {
    Pool window = checkedWindow();
    Tensor shift = checkedBias(weight.size(0));
    Slide[] slides = PerAxis.slides(operation, x, axes, window);
    Tensor images = Images.of(x, axes);
    Tensor filters = Images.of(weight, axes);
    Tensor out =
        axes == 3
            ? Volumes.convolve(operation, images, filters, shift, slides)
            : ConvolutionForms.of(
                operation, images, filters, shift, Images.window(slides), mayTurn);
    return Images.restored(out, x, axes);
  }

  /** An F32 convolution over two axes with its epilogue, or null if no kernel does both. */
  @Nullable Tensor followedBy(Epilogue epilogue) {
    Pool pool = checkedWindow();
    Tensor shift = checkedBias(weight.size(0));
    Window window = Images.window(PerAxis.slides(operation, x, axes, pool));
    Backend backend = x.data.backend();
    long[] shape = Images.resultShape(x, weight.size(0), window);
    Strided residual = epilogue.residual();
    Epilogue.Norm norm = epilogue.norm();
    if (x.numel() == 0
        || (norm != null && norm.scale().count() != weight.size(0))
        || !backend.windows().prefersChannelsLast(channels(), weight.data, window)
        || (residual != null
            && !(residual.dtype() == x.dtype() && residual.layout().hasShape(shape)))) {
      return null;
    }
    Strided out = ChannelsLast.allocate(backend, x.dtype(), shape, true);
    backend
        .windows()
        .convolveChannelsLast(
            x.data, weight.data, shift == null ? null : shift.data, window, epilogue, out);
    return new Tensor(out);
  }

  private Pool checkedWindow() {
    requireOperands("out, in / groups");
    long groups = conv.groups();
    if (channels() % groups != 0 || weight.size(0) % groups != 0) {
      throw error(groups + " groups must divide the input and the output channels");
    }
    if (channels() / groups != weight.size(1)) {
      throw otherChannels(
          weight.size(1) + (groups == 1 ? "" : " in each of " + groups + " groups"));
    }
    if (conv.hasOutputPadding()) {
      throw error("only a transposed convolution takes an outputPadding");
    }
    return Pool.of(Arrays.copyOfRange(weight.shape(), 2, weight.dim()))
        .stride(conv.stride())
        .padding(conv.padding())
        .dilation(conv.dilation());
  }

  Tensor transposed() {
    requireOperands("in, out / groups");
    if (channels() != weight.size(0)) {
      throw otherChannels(Long.toString(weight.size(0)));
    }
    if (channels() % conv.groups() != 0) {
      throw error(conv.groups() + " groups must divide the input channels");
    }
    long outputs = weight.size(1) * conv.groups();
    Tensor shift = checkedBias(outputs);
    Slide[] slides = transposedSlides();
    Tensor maps = Images.of(x, axes);
    Tensor filters = Images.of(weight, axes);
    long[] shape = Shapes.with(maps.shape(), 1, outputs);
    for (int back = 1; back <= axes; back++) {
      shape[shape.length - back] = spreadLength(slides[axes - back], x.size(-back));
    }
    Tensor out =
        axes == 3
            ? Volumes.transposed(operation, maps, filters, shape, slides)
            : ConvolutionForms.transposed(operation, maps, filters, shape, Images.window(slides));
    if (shift != null) {
      out = out.add(axes == 3 ? shift.reshape(outputs, 1, 1, 1) : shift.reshape(outputs, 1, 1));
    }
    return Images.restored(out, x, axes);
  }

  /** How the filter moves over the result. The output padding gets no window of its own. */
  private Slide[] transposedSlides() {
    long[] strides = PerAxis.spread(operation, x, axes, "stride", conv.stride());
    long[] paddings = PerAxis.spread(operation, x, axes, "padding", conv.padding());
    long[] dilations = PerAxis.spread(operation, x, axes, "dilation", conv.dilation());
    long[] extra = PerAxis.spread(operation, x, axes, "outputPadding", conv.outputPadding());
    Slide[] slides = new Slide[axes];
    for (int i = 0; i < axes; i++) {
      if (extra[i] >= Math.max(strides[i], dilations[i])) {
        throw error("the outputPadding of " + conv + " must be below its stride or its dilation");
      }
      slides[i] = new Slide(weight.size(2 + i), strides[i], paddings[i], dilations[i], -extra[i]);
    }
    return slides;
  }

  /** The length of an axis on which the slide has so many positions. */
  private long spreadLength(Slide slide, long positions) {
    long length =
        (positions - 1) * slide.stride() + slide.span() - 2 * slide.padding() - slide.overhang();
    if (length < 1) {
      throw error("the padding of " + conv + " leaves nothing of the result");
    }
    return length;
  }

  private void requireOperands(String weightChannels) {
    Images.require(operation, x, axes);
    Promotion.requireAlike(operation, x, "weight", weight);
    if (weight.dim() != axes + 2 || weight.numel() == 0) {
      throw error(
          "the weight must be [" + weightChannels + ", " + FILTERS.get(axes - 1) + "], not empty");
    }
  }

  /** The bias in the dtype to sum in. */
  private @Nullable Tensor checkedBias(long outputs) {
    if (bias == null) {
      return null;
    }
    Promotion.requireAlike(operation, x, "bias", bias);
    if (!bias.layout().hasShape(outputs)) {
      throw Shapes.error(
          operation, weight, bias, "the bias needs one value for each output channel");
    }
    return bias.to(Promotion.accumulated(x.dtype()));
  }

  private long channels() {
    return x.size(-axes - 1);
  }

  private ShapeException otherChannels(String taken) {
    return error("the input has " + channels() + " channels and the weight takes " + taken);
  }

  private ShapeException error(String problem) {
    return Shapes.error(operation, x, weight, problem);
  }
}
