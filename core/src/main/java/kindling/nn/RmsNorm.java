package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.Inits;
import kindling.nn.internal.layers.LayerChecks;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#rmsNorm}. */
public final class RmsNorm implements Layer {
  private static final long serialVersionUID = 1;
  static final String TYPE = "rmsNorm";

  private final long[] shape;
  private final @Nullable Double epsilon;
  private final boolean affine;
  private final Inits inits;

  private RmsNorm(long[] shape, @Nullable Double epsilon, boolean affine, Inits inits) {
    this.shape = shape;
    this.epsilon = epsilon;
    this.affine = affine;
    this.inits = inits;
  }

  static RmsNorm of(long[] shape) {
    return new RmsNorm(LayerNorm.checkedShape(TYPE, shape), null, true, Inits.DEFAULTS);
  }

  static RmsNorm read(Fields json) {
    json.allowOnly("shape", "epsilon", "affine");
    RmsNorm layer = of(json.integers("shape")).affine(json.flag("affine"));
    return json.has("epsilon") ? layer.epsilon(json.number("epsilon")) : layer;
  }

  /** What is added to the mean square; by default 2⁻⁵² in F64, and otherwise 2⁻²³. */
  @CheckReturnValue
  public RmsNorm epsilon(double epsilon) {
    return new RmsNorm(shape, LayerChecks.positive(TYPE, "epsilon", epsilon), affine, inits);
  }

  /** Whether there is a weight; there is by default. */
  @CheckReturnValue
  public RmsNorm affine(boolean affine) {
    return new RmsNorm(shape, epsilon, affine, inits);
  }

  @CheckReturnValue
  public RmsNorm weightInit(Init init) {
    return new RmsNorm(shape, epsilon, affine, inits.withWeights(init));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    LayerNorm.requireEnding(TYPE, x, shape);
    DType dtype = (affine ? pass.parameter("weight") : LayerChecks.floating(x)).dtype();
    Tensor wide = LayerChecks.widened(x, dtype);
    double least = epsilon != null ? epsilon : dtype == DType.F64 ? 0x1p-52 : 0x1p-23;
    int[] dims = IntStream.range(-shape.length, 0).toArray();
    Tensor unit = wide.mul(wide.square().mean(dims, true).add(least).rsqrt());
    return (affine ? unit.mul(pass.parameter("weight")) : unit).to(dtype);
  }

  @Override
  public List<Parameter> parameters() {
    return affine ? List.of(inits.weight("weight", Init.ones(), shape)) : List.of();
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return new Description()
        .add("shape", shape)
        .addIfSet("epsilon", epsilon)
        .add("affine", affine)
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
