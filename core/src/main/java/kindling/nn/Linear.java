package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.List;
import java.util.Optional;
import kindling.ShapeException;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.Inits;
import kindling.nn.internal.layers.LayerChecks;
import kindling.nn.internal.layers.LinearOp;
import kindling.tensor.Tensor;
import kindling.tensor.internal.LinearEpilogue;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#linear}. */
public final class Linear implements Layer {
  private static final long serialVersionUID = 1;
  static final String TYPE = "linear";

  private final long inFeatures;
  private final long outFeatures;
  private final boolean bias;
  private final Inits inits;

  Linear(long inFeatures, long outFeatures, boolean bias, Inits inits) {
    if (inFeatures < 1 || outFeatures < 1) {
      throw new ShapeException(
          "linear: needs at least one input and one output, not "
              + inFeatures
              + " and "
              + outFeatures);
    }
    this.inFeatures = inFeatures;
    this.outFeatures = outFeatures;
    this.bias = bias;
    this.inits = inits;
  }

  static Linear read(Fields json) {
    json.allowOnly("inFeatures", "outFeatures", "bias");
    return new Linear(
        json.integer("inFeatures"), json.integer("outFeatures"), json.flag("bias"), Inits.DEFAULTS);
  }

  /** Whether a bias is added; it is by default. */
  @CheckReturnValue
  public Linear bias(boolean bias) {
    return new Linear(inFeatures, outFeatures, bias, inits);
  }

  @CheckReturnValue
  public Linear weightInit(Init init) {
    return new Linear(inFeatures, outFeatures, bias, inits.withWeights(init));
  }

  @CheckReturnValue
  public Linear biasInit(Init init) {
    return new Linear(inFeatures, outFeatures, bias, inits.withBiases(init));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    return forward(pass, x, LinearEpilogue.NONE);
  }

  Tensor forward(Pass pass, Tensor x, LinearEpilogue epilogue) {
    if (x.dim() == 1 && inFeatures == 1) {
      // A plain number for each row.
      return forward(pass, x.unsqueeze(1), epilogue);
    }
    if (x.dim() < 2 || x.size(-1) != inFeatures) {
      throw LayerChecks.mismatch(TYPE, "[rows, " + inFeatures + "]", x);
    }
    return LinearOp.apply(pass, "weight", bias ? "bias" : null, x, epilogue);
  }

  @Override
  public List<Parameter> parameters() {
    return parameters("");
  }

  List<Parameter> parameters(String prefix) {
    Init init = Inits.withinInverseRoot(inFeatures);
    Parameter weight = inits.weight(prefix + "weight", init, outFeatures, inFeatures);
    return bias ? List.of(weight, inits.bias(prefix + "bias", init, outFeatures)) : List.of(weight);
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return new Description()
        .add("inFeatures", inFeatures)
        .add("outFeatures", outFeatures)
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
