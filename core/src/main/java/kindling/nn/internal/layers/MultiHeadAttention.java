package kindling.nn.internal.layers;

import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.io.internal.Fields;
import kindling.nn.Init;
import kindling.nn.Parameter;
import kindling.nn.Pass;
import kindling.tensor.Tensor;
import kindling.tensor.internal.DropoutMask;
import kindling.tensor.internal.LinearEpilogue;
import org.jspecify.annotations.Nullable;

/** Multi-head attention's settings and parameters, for the layers that are built on it. */
public record MultiHeadAttention(
    String type,
    long width,
    long count,
    boolean causal,
    double dropout,
    boolean bias,
    @Nullable String lengths,
    @Nullable String paddingMask)
    implements Serializable {
  private static final List<String> FIELDS =
      List.of("width", "heads", "causal", "dropout", "bias", "lengths", "paddingMask");

  public MultiHeadAttention {
    LayerChecks.size(type, "width", width);
    LayerChecks.size(type, "heads", count);
    LayerChecks.fraction(type, "dropout", dropout);
    if (width % count != 0) {
      throw new ShapeException(type + ": " + count + " heads must divide the width " + width);
    }
    if (lengths != null && paddingMask != null) {
      throw new KindlingException(type + ": takes lengths or a paddingMask, not both");
    }
  }

  public static MultiHeadAttention of(String type, long width, long count, boolean causal) {
    return new MultiHeadAttention(type, width, count, causal, 0, true, null, null);
  }

  /** Reads the attention settings. {@code others} are the further keys that the JSON may have. */
  public static MultiHeadAttention read(String type, Fields json, String... others) {
    json.allowOnly(Stream.concat(FIELDS.stream(), Stream.of(others)).toArray(String[]::new));
    return new MultiHeadAttention(
        type,
        json.integer("width"),
        json.integer("heads"),
        json.flag("causal"),
        json.number("dropout"),
        json.flag("bias"),
        json.has("lengths") ? json.string("lengths") : null,
        json.has("paddingMask") ? json.string("paddingMask") : null);
  }

  public Description description() {
    return new Description()
        .add("width", width)
        .add("heads", count)
        .add("causal", causal)
        .add("dropout", dropout)
        .add("bias", bias)
        .addIfSet("lengths", lengths)
        .addIfSet("paddingMask", paddingMask);
  }

  public MultiHeadAttention withCausal(boolean on) {
    return new MultiHeadAttention(type, width, count, on, dropout, bias, lengths, paddingMask);
  }

  public MultiHeadAttention withDropout(double p) {
    return new MultiHeadAttention(type, width, count, causal, p, bias, lengths, paddingMask);
  }

  public MultiHeadAttention withBias(boolean on) {
    return new MultiHeadAttention(type, width, count, causal, dropout, on, lengths, paddingMask);
  }

  public MultiHeadAttention withLengths(String input) {
    Objects.requireNonNull(input, "input");
    return new MultiHeadAttention(type, width, count, causal, dropout, bias, input, paddingMask);
  }

  public MultiHeadAttention withPaddingMask(String input) {
    Objects.requireNonNull(input, "input");
    return new MultiHeadAttention(type, width, count, causal, dropout, bias, lengths, input);
  }

  public List<Parameter> parameters(String prefix, Inits inits) {
    Parameter in = inits.weight(prefix + "in_proj_weight", Init.glorotUniform(), 3 * width, width);
    Parameter out =
        inits.weight(prefix + "out_proj.weight", Inits.withinInverseRoot(width), width, width);
    return bias
        ? List.of(
            in,
            inits.bias(prefix + "in_proj_bias", Init.zeros(), 3 * width),
            out,
            inits.bias(prefix + "out_proj.bias", Init.zeros(), width))
        : List.of(in, out);
  }

  /** Checks the input's shape, and returns its padding mask, or null if the layer has none. */
  public @Nullable Tensor padding(Pass pass, Tensor x) {
    LayerChecks.sequences(type, x, width);
    if (paddingMask != null) {
      return Padding.marked(type, pass, paddingMask, x);
    }
    String input = Padding.lengthsInput(pass, lengths);
    return input == null ? null : Padding.beyond(Padding.lengths(type, pass, input, x), x.size(1));
  }

  /** Projects x, attends and projects the result. The padded steps of x must hold finite values. */
  public Tensor attend(
      Pass pass, String prefix, Tensor x, @Nullable Tensor padded, LinearEpilogue epilogue) {
    Tensor projections = project(pass, prefix + "in_proj_", x, LinearEpilogue.NONE);
    DropoutMask mask = Dropout.mask(pass, dropout, x.size(0), count, x.size(1), x.size(1));
    Tensor wide = LayerChecks.widened(projections, projections.dtype());
    Tensor attended =
        Padding.atOwnLengths(
            pass,
            padded,
            cut ->
                Padding.extended(
                    new AttentionOp(cut.apply(wide), count, mask)
                        .run(causal, padded == null ? null : cut.apply(padded)),
                    x.size(1)));
    return project(pass, prefix + "out_proj.", attended, epilogue);
  }

  public Tensor project(Pass pass, String prefix, Tensor x, LinearEpilogue epilogue) {
    return LinearOp.apply(pass, prefix + "weight", bias ? prefix + "bias" : null, x, epilogue);
  }
}
