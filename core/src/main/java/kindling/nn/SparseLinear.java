package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import kindling.DType;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.Inits;
import kindling.nn.internal.layers.LayerChecks;
import kindling.nn.internal.layers.WholeNumbers;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#sparseLinear}. */
public final class SparseLinear implements Layer {
  private static final long serialVersionUID = 1;
  static final String TYPE = "sparseLinear";

  private final long inFeatures;
  private final long outFeatures;
  private final boolean bias;
  private final Inits inits;

  SparseLinear(long inFeatures, long outFeatures, boolean bias, Inits inits) {
    this.inFeatures = LayerChecks.size(TYPE, "inFeatures", inFeatures);
    this.outFeatures = LayerChecks.size(TYPE, "outFeatures", outFeatures);
    this.bias = bias;
    this.inits = inits;
  }

  static SparseLinear read(Fields json) {
    json.allowOnly("inFeatures", "outFeatures", "bias");
    return new SparseLinear(
        json.integer("inFeatures"), json.integer("outFeatures"), json.flag("bias"), Inits.DEFAULTS);
  }

  /** The size of the vectors that it takes. */
  public long inFeatures() {
    return inFeatures;
  }

  /** Whether a bias is added; it is by default. */
  @CheckReturnValue
  public SparseLinear bias(boolean bias) {
    return new SparseLinear(inFeatures, outFeatures, bias, inits);
  }

  @CheckReturnValue
  public SparseLinear weightInit(Init init) {
    return new SparseLinear(inFeatures, outFeatures, bias, inits.withWeights(init));
  }

  @CheckReturnValue
  public SparseLinear biasInit(Init init) {
    return new SparseLinear(inFeatures, outFeatures, bias, inits.withBiases(init));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    Tensor indices;
    Tensor values;
    if (x.dim() == 3 && x.size(2) == 2) {
      indices =
          WholeNumbers.below(
              x.select(2, 0).detach(),
              inFeatures,
              TYPE + ": index",
              "the layer has " + inFeatures + " inputs");
      values = x.select(2, 1);
    } else if (x.dim() == 2 && x.size(1) == inFeatures) {
      indices = Tensor.on(x.device(), DType.I64).arange(inFeatures).expand(x.shape());
      values = x;
    } else {
      throw LayerChecks.mismatch(
          TYPE, "[rows, " + inFeatures + "], or indices and values [rows, pairs, 2]", x);
    }
    Tensor sums = table().weightedSums(pass, indices, values.to(pass.dtype()), values.ne(0));
    return bias ? sums.add(pass.parameter("bias")) : sums;
  }

  private EmbeddingTable table() {
    Init first = Objects.requireNonNullElse(inits.weights(), Inits.withinInverseRoot(inFeatures));
    return new EmbeddingTable(inFeatures, outFeatures, null, true, first.forTransposed());
  }

  @Override
  public List<Parameter> parameters() {
    Parameter weight = table().parameters().get(0);
    return bias
        ? List.of(weight, inits.bias("bias", Inits.withinInverseRoot(inFeatures), outFeatures))
        : List.of(weight);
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
