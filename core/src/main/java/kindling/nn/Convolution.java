package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import kindling.Layout;
import kindling.ShapeException;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.Inits;
import kindling.nn.internal.layers.LayerChecks;
import kindling.tensor.Conv;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#conv1d} and {@link Layers#conv2d}. */
public final class Convolution implements Layer {
  private static final long serialVersionUID = 1;

  private final long inChannels;
  private final long outChannels;

  /** One size for each axis. */
  private final long[] kernel;

  private final Conv conv;
  private final boolean bias;
  private final Inits inits;

  private Convolution(
      long inChannels, long outChannels, long[] kernel, Conv conv, boolean bias, Inits inits) {
    this.inChannels = inChannels;
    this.outChannels = outChannels;
    this.kernel = kernel;
    this.conv = conv;
    this.bias = bias;
    this.inits = inits;
  }

  static String type(int axes) {
    return "conv" + axes + "d";
  }

  static Convolution of(int axes, long inChannels, long outChannels, long[] kernel, Conv conv) {
    String type = type(axes);
    LayerChecks.size(type, "inChannels", inChannels);
    LayerChecks.size(type, "outChannels", outChannels);
    LayerChecks.perAxis(type, axes, "kernel", kernel);
    LayerChecks.perAxis(type, axes, "stride", conv.stride());
    LayerChecks.perAxis(type, axes, "padding", conv.padding());
    LayerChecks.perAxis(type, axes, "dilation", conv.dilation());
    if (inChannels % conv.groups() != 0 || outChannels % conv.groups() != 0) {
      throw new ShapeException(
          type
              + ": "
              + conv.groups()
              + " groups must divide the "
              + inChannels
              + " input and the "
              + outChannels
              + " output channels");
    }
    long[] sizes = new long[axes];
    Arrays.setAll(sizes, axis -> LayerChecks.size(type, "kernel", kernel[axis % kernel.length]));
    return new Convolution(inChannels, outChannels, sizes, conv, true, Inits.DEFAULTS);
  }

  static Convolution read(int axes, Fields json) {
    json.allowOnly(
        "inChannels", "outChannels", "kernel", "stride", "padding", "dilation", "groups", "bias");
    Conv conv =
        Conv.defaults()
            .stride(json.integers("stride"))
            .padding(json.integers("padding"))
            .dilation(json.integers("dilation"))
            .groups(json.integer("groups"));
    return of(
            axes,
            json.integer("inChannels"),
            json.integer("outChannels"),
            json.integers("kernel"),
            conv)
        .bias(json.flag("bias"));
  }

  /** Whether a bias is added; it is by default. One before batch norm has no effect. */
  @CheckReturnValue
  public Convolution bias(boolean bias) {
    return new Convolution(inChannels, outChannels, kernel, conv, bias, inits);
  }

  @CheckReturnValue
  public Convolution weightInit(Init init) {
    return new Convolution(inChannels, outChannels, kernel, conv, bias, inits.withWeights(init));
  }

  @CheckReturnValue
  public Convolution biasInit(Init init) {
    return new Convolution(inChannels, outChannels, kernel, conv, bias, inits.withBiases(init));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    int axes = kernel.length;
    if (x.dim() != axes + 2 || x.size(1) != inChannels) {
      String extent = axes == 1 ? ", length]" : ", height, width]";
      throw LayerChecks.mismatch(type(axes), "[rows, " + inChannels + extent, x);
    }
    Tensor weight = pass.parameter("weight");
    Tensor shift = bias ? pass.parameter("bias") : null;
    Tensor input = x.to(weight.dtype());
    return axes == 1 ? input.conv1d(weight, shift, conv) : input.conv2d(weight, shift, conv);
  }

  @Override
  public List<Parameter> parameters() {
    long[] shape =
        LongStream.concat(
                LongStream.of(outChannels, inChannels / conv.groups()), Arrays.stream(kernel))
            .toArray();
    Init init = Inits.withinInverseRoot(Layout.of(shape).count() / outChannels);
    Parameter weight = inits.weight("weight", init, shape);
    return bias ? List.of(weight, inits.bias("bias", init, outChannels)) : List.of(weight);
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(type(kernel.length));
  }

  @Override
  public String description() {
    return new Description()
        .add("inChannels", inChannels)
        .add("outChannels", outChannels)
        .add("kernel", kernel)
        .add("stride", conv.stride())
        .add("padding", conv.padding())
        .add("dilation", conv.dilation())
        .add("groups", conv.groups())
        .add("bias", bias)
        .toString();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return Description.equal(this, other);
  }

  @Override
  public int hashCode() {
    return Description.hash(this);
  }

  @Override
  public String toString() {
    return Description.of(this);
  }
}
