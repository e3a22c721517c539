package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import kindling.Layout;
import kindling.ShapeException;
import kindling.backend.Epilogue;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.Inits;
import kindling.nn.internal.layers.LayerChecks;
import kindling.tensor.Conv;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#conv2d}, {@link Layers#convTranspose2d} and their siblings. */
public final class Convolution implements Layer {
  private static final long serialVersionUID = 1;

  private static final List<String> FIELDS =
      List.of(
          "inChannels", "outChannels", "kernel", "stride", "padding", "dilation", "groups", "bias");

  private final boolean transposed;
  private final long inChannels;
  private final long outChannels;

  /** One size for each axis. */
  private final long[] kernel;

  private final Conv conv;
  private final boolean bias;
  private final Inits inits;

  private Convolution(
      boolean transposed,
      long inChannels,
      long outChannels,
      long[] kernel,
      Conv conv,
      boolean bias,
      Inits inits) {
    this.transposed = transposed;
    this.inChannels = inChannels;
    this.outChannels = outChannels;
    this.kernel = kernel;
    this.conv = conv;
    this.bias = bias;
    this.inits = inits;
  }

  static String type(boolean transposed, int axes) {
    return (transposed ? "convTranspose" : "conv") + axes + "d";
  }

  static Convolution of(
      boolean transposed, int axes, long inChannels, long outChannels, long[] kernel, Conv conv) {
    String type = type(transposed, axes);
    LayerChecks.size(type, "inChannels", inChannels);
    LayerChecks.size(type, "outChannels", outChannels);
    LayerChecks.perAxis(type, axes, "kernel", kernel);
    LayerChecks.perAxis(type, axes, "stride", conv.stride());
    LayerChecks.perAxis(type, axes, "padding", conv.padding());
    LayerChecks.perAxis(type, axes, "dilation", conv.dilation());
    requireOutputPadding(type, transposed, axes, conv);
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
    Arrays.setAll(sizes, axis -> LayerChecks.size(type, "kernel", at(kernel, axis)));
    return new Convolution(transposed, inChannels, outChannels, sizes, conv, true, Inits.DEFAULTS);
  }

  private static void requireOutputPadding(String type, boolean transposed, int axes, Conv conv) {
    long[] extra = conv.outputPadding();
    LayerChecks.perAxis(type, axes, "outputPadding", extra);
    for (int axis = 0; axis < axes; axis++) {
      if (!transposed && at(extra, axis) > 0) {
        throw new ShapeException(type + ": only a transposed convolution takes an outputPadding");
      }
      if (at(extra, axis) >= Math.max(at(conv.stride(), axis), at(conv.dilation(), axis))) {
        throw new ShapeException(
            type + ": " + conv + ": the outputPadding must be below the stride or the dilation");
      }
    }
  }

  private static long at(long[] setting, int axis) {
    return setting[axis % setting.length];
  }

  static Convolution read(boolean transposed, int axes, Fields json) {
    json.allowOnly(
        Stream.concat(FIELDS.stream(), Stream.ofNullable(transposed ? "outputPadding" : null))
            .toArray(String[]::new));
    Conv conv =
        Conv.defaults()
            .stride(json.integers("stride"))
            .padding(json.integers("padding"))
            .dilation(json.integers("dilation"))
            .groups(json.integer("groups"));
    return of(
            transposed,
            axes,
            json.integer("inChannels"),
            json.integer("outChannels"),
            json.integers("kernel"),
            transposed ? conv.outputPadding(json.integers("outputPadding")) : conv)
        .bias(json.flag("bias"));
  }

  /** Whether a bias is added; it is by default. One before batch norm has no effect. */
  @CheckReturnValue
  public Convolution bias(boolean bias) {
    return new Convolution(transposed, inChannels, outChannels, kernel, conv, bias, inits);
  }

  @CheckReturnValue
  public Convolution weightInit(Init init) {
    return new Convolution(
        transposed, inChannels, outChannels, kernel, conv, bias, inits.withWeights(init));
  }

  @CheckReturnValue
  public Convolution biasInit(Init init) {
    return new Convolution(
        transposed, inChannels, outChannels, kernel, conv, bias, inits.withBiases(init));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    int axes = kernel.length;
    if (x.dim() != axes + 2 || x.size(1) != inChannels) {
      String wanted = "[rows, " + inChannels + ", " + LayerChecks.extent(axes) + "]";
      throw LayerChecks.mismatch(type(transposed, axes), wanted, x);
    }
    Tensor weight = pass.parameter("weight");
    Tensor shift = bias ? pass.parameter("bias") : null;
    Tensor input = x.to(weight.dtype());
    if (!transposed) {
      // The pass is that of a user's layer if that one delegates to this method.
      return pass.node.visible(TensorAccess.TENSORS.convolve(axes, input, weight, shift, conv));
    }
    return switch (axes) {
      case 1 -> input.convTranspose1d(weight, shift, conv);
      case 2 -> input.convTranspose2d(weight, shift, conv);
      default -> input.convTranspose3d(weight, shift, conv);
    };
  }

  /** In scoring: this layer and its epilogue as one kernel, or null if there is none for them. */
  @Nullable Tensor forward(Pass pass, Tensor x, Epilogue epilogue) {
    if (transposed || kernel.length != 2 || x.dim() != 4 || x.size(1) != inChannels) {
      return null;
    }
    Tensor shift = bias ? pass.parameter("bias") : null;
    return TensorAccess.TENSORS.convolve(
        x.to(pass.dtype()), pass.parameter("weight"), shift, conv, epilogue);
  }

  @Override
  public List<Parameter> parameters() {
    long first = transposed ? inChannels : outChannels;
    long second = (transposed ? outChannels : inChannels) / conv.groups();
    long[] shape = LongStream.concat(LongStream.of(first, second), Arrays.stream(kernel)).toArray();
    Init init = Inits.withinInverseRoot(Layout.of(shape).count() / first);
    Parameter weight = inits.weight("weight", init, shape);
    return bias ? List.of(weight, inits.bias("bias", init, outChannels)) : List.of(weight);
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(type(transposed, kernel.length));
  }

  @Override
  public String description() {
    Description json =
        new Description()
            .add("inChannels", inChannels)
            .add("outChannels", outChannels)
            .add("kernel", kernel)
            .add("stride", conv.stride())
            .add("padding", conv.padding())
            .add("dilation", conv.dilation())
            .add("groups", conv.groups())
            .add("bias", bias);
    return (transposed ? json.add("outputPadding", conv.outputPadding()) : json).toString();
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
