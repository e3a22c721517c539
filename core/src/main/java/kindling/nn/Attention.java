package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.List;
import java.util.Optional;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.Inits;
import kindling.nn.internal.layers.MultiHeadAttention;
import kindling.nn.internal.layers.Padding;
import kindling.tensor.Tensor;
import kindling.tensor.internal.LinearEpilogue;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#attention}. */
public final class Attention implements Layer {
  private static final long serialVersionUID = 1;
  static final String TYPE = "attention";

  private final MultiHeadAttention heads;
  private final Inits inits;

  Attention(MultiHeadAttention heads, Inits inits) {
    this.heads = heads;
    this.inits = inits;
  }

  static Attention read(Fields json) {
    return new Attention(MultiHeadAttention.read(TYPE, json), Inits.DEFAULTS);
  }

  /** Whether a step sees only itself and the steps before it; by default it sees all. */
  @CheckReturnValue
  public Attention causal(boolean causal) {
    return new Attention(heads.withCausal(causal), inits);
  }

  /** Dropout on the attention weights; none by default. */
  @CheckReturnValue
  public Attention dropout(double p) {
    return new Attention(heads.withDropout(p), inits);
  }

  /** Whether the projections add biases; they do by default. */
  @CheckReturnValue
  public Attention bias(boolean bias) {
    return new Attention(heads.withBias(bias), inits);
  }

  /**
   * Names the input with each row's number of real steps. The steps after those change nothing, and
   * their outputs are zeros.
   */
  @CheckReturnValue
  public Attention lengths(String input) {
    return new Attention(heads.withLengths(input), inits);
  }

  /**
   * As {@link #lengths}, for padding anywhere: names an input {@code [rows, steps]} in which true
   * or 1 marks padding, as in PyTorch's {@code key_padding_mask}.
   */
  @CheckReturnValue
  public Attention paddingMask(String input) {
    return new Attention(heads.withPaddingMask(input), inits);
  }

  /** For both projections. */
  @CheckReturnValue
  public Attention weightInit(Init init) {
    return new Attention(heads, inits.withWeights(init));
  }

  @CheckReturnValue
  public Attention biasInit(Init init) {
    return new Attention(heads, inits.withBiases(init));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    return Padding.trimming(
        x,
        heads.padding(pass, x),
        (steps, padded) ->
            Padding.cleared(
                heads.attend(pass, "", Padding.cleared(steps, padded), padded, LinearEpilogue.NONE),
                padded));
  }

  @Override
  public List<Parameter> parameters() {
    return heads.parameters("", inits);
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return heads.description().toString();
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
