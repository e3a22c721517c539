package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import kindling.backend.Unary;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.Dropout;
import kindling.nn.internal.layers.Inits;
import kindling.nn.internal.layers.LayerChecks;
import kindling.nn.internal.layers.MultiHeadAttention;
import kindling.nn.internal.layers.Padding;
import kindling.tensor.Tensor;
import kindling.tensor.internal.LinearEpilogue;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#transformerBlock}. */
public final class TransformerBlock implements Layer {
  private static final long serialVersionUID = 1;
  static final String TYPE = "transformerBlock";
  private static final String ATTENTION = "self_attn.";

  private final MultiHeadAttention heads;
  private final long hidden;
  private final double epsilon;
  private final Inits inits;

  private TransformerBlock(MultiHeadAttention heads, long hidden, double epsilon, Inits inits) {
    this.heads = heads;
    this.hidden = LayerChecks.size(TYPE, "hidden", hidden);
    this.epsilon = LayerChecks.positive(TYPE, "epsilon", epsilon);
    this.inits = inits;
  }

  static TransformerBlock of(MultiHeadAttention heads, long hidden) {
    return new TransformerBlock(heads, hidden, 1e-5, Inits.DEFAULTS);
  }

  static TransformerBlock read(Fields json) {
    return of(MultiHeadAttention.read(TYPE, json, "hidden", "epsilon"), json.integer("hidden"))
        .epsilon(json.number("epsilon"));
  }

  /**
   * Dropout on the attention weights, on the hidden values and on what each half adds to its input;
   * none by default.
   */
  @CheckReturnValue
  public TransformerBlock dropout(double p) {
    return new TransformerBlock(heads.withDropout(p), hidden, epsilon, inits);
  }

  /** Whether the products and the norms add biases; they do by default. */
  @CheckReturnValue
  public TransformerBlock bias(boolean bias) {
    return new TransformerBlock(heads.withBias(bias), hidden, epsilon, inits);
  }

  /** What the norms add to the variance; 1e-5 by default. */
  @CheckReturnValue
  public TransformerBlock epsilon(double epsilon) {
    return new TransformerBlock(heads, hidden, epsilon, inits);
  }

  /** As {@link Attention#lengths}. */
  @CheckReturnValue
  public TransformerBlock lengths(String input) {
    return new TransformerBlock(heads.withLengths(input), hidden, epsilon, inits);
  }

  /** As {@link Attention#paddingMask}. */
  @CheckReturnValue
  public TransformerBlock paddingMask(String input) {
    return new TransformerBlock(heads.withPaddingMask(input), hidden, epsilon, inits);
  }

  /** For the four matrices; the norms start as the identity. */
  @CheckReturnValue
  public TransformerBlock weightInit(Init init) {
    return new TransformerBlock(heads, hidden, epsilon, inits.withWeights(init));
  }

  /** For the biases of the four matrices. */
  @CheckReturnValue
  public TransformerBlock biasInit(Init init) {
    return new TransformerBlock(heads, hidden, epsilon, inits.withBiases(init));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    return Padding.trimming(
        x, heads.padding(pass, x), (steps, padded) -> compute(pass, steps, padded));
  }

  private Tensor compute(Pass pass, Tensor x, @Nullable Tensor padded) {
    Tensor input = Padding.cleared(x.to(pass.parameter("norm1.weight").dtype()), padded);
    Tensor normed = norm(pass, "norm1.", input);
    Tensor middle = added(pass, input, then -> heads.attend(pass, ATTENTION, normed, padded, then));
    Tensor inner =
        dropped(
            pass,
            heads.project(
                pass, "linear1.", norm(pass, "norm2.", middle), LinearEpilogue.of(Unary.GELU)));
    return Padding.cleared(
        added(pass, middle, then -> heads.project(pass, "linear2.", inner, then)), padded);
  }

  /** Adds a half's result, after its dropout, to its input. */
  private Tensor added(Pass pass, Tensor input, Function<LinearEpilogue, Tensor> half) {
    return pass.isTraining() && heads.dropout() > 0
        ? input.add(dropped(pass, half.apply(LinearEpilogue.NONE)))
        : half.apply(LinearEpilogue.adding(input));
  }

  private Tensor dropped(Pass pass, Tensor x) {
    return Dropout.apply(pass, heads.dropout(), x);
  }

  private Tensor norm(Pass pass, String prefix, Tensor x) {
    Tensor weight = pass.parameter(prefix + "weight");
    Tensor bias = heads.bias() ? pass.parameter(prefix + "bias") : null;
    return x.layerNorm(weight.shape(), weight, bias, epsilon);
  }

  @Override
  public List<Parameter> parameters() {
    long width = heads.width();
    List<Parameter> all = new ArrayList<>(heads.parameters(ATTENTION, inits));
    all.addAll(new Linear(width, hidden, heads.bias(), inits).parameters("linear1."));
    all.addAll(new Linear(hidden, width, heads.bias(), inits).parameters("linear2."));
    for (String norm : List.of("norm1.", "norm2.")) {
      all.add(Parameter.of(norm + "weight", Init.ones(), width));
      if (heads.bias()) {
        all.add(Parameter.of(norm + "bias", Init.zeros(), width));
      }
    }
    return List.copyOf(all);
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return heads.description().add("hidden", hidden).add("epsilon", epsilon).toString();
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
