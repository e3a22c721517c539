package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import kindling.ShapeException;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.Inits;
import kindling.nn.internal.layers.LayerChecks;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#layerNorm}. */
public final class LayerNorm implements Layer {
  private static final long serialVersionUID = 1;
  static final String TYPE = "layerNorm";

  private final long[] shape;
  private final double epsilon;
  private final boolean affine;
  private final boolean bias;
  private final Inits inits;

  private LayerNorm(long[] shape, double epsilon, boolean affine, boolean bias, Inits inits) {
    this.shape = shape;
    this.epsilon = LayerChecks.positive(TYPE, "epsilon", epsilon);
    this.affine = affine;
    this.bias = bias;
    this.inits = inits;
  }

  static LayerNorm of(long[] shape) {
    return new LayerNorm(checkedShape(TYPE, shape), 1e-5, true, true, Inits.DEFAULTS);
  }

  static long[] checkedShape(String layer, long[] shape) {
    if (shape.length == 0) {
      throw new ShapeException(layer + ": needs the size of at least one dimension");
    }
    return Arrays.stream(shape).map(size -> LayerChecks.size(layer, "a size", size)).toArray();
  }

  static void requireEnding(String layer, Tensor x, long[] shape) {
    int first = x.dim() - shape.length;
    if (first < 1 || !Arrays.equals(x.shape(), first, x.dim(), shape, 0, shape.length)) {
      throw LayerChecks.mismatch(layer, "[rows, ..., " + Arrays.toString(shape).substring(1), x);
    }
  }

  static LayerNorm read(Fields json) {
    json.allowOnly("shape", "epsilon", "affine", "bias");
    return of(json.integers("shape"))
        .epsilon(json.number("epsilon"))
        .affine(json.flag("affine"))
        .bias(json.flag("bias"));
  }

  /** What is added to the variance; 1e-5 by default. */
  @CheckReturnValue
  public LayerNorm epsilon(double epsilon) {
    return new LayerNorm(shape, epsilon, affine, bias, inits);
  }

  /** Whether there are parameters at all; there are by default. */
  @CheckReturnValue
  public LayerNorm affine(boolean affine) {
    return new LayerNorm(shape, epsilon, affine, bias, inits);
  }

  /** Whether the weight comes with a bias; it does by default. */
  @CheckReturnValue
  public LayerNorm bias(boolean bias) {
    return new LayerNorm(shape, epsilon, affine, bias, inits);
  }

  @CheckReturnValue
  public LayerNorm weightInit(Init init) {
    return new LayerNorm(shape, epsilon, affine, bias, inits.withWeights(init));
  }

  @CheckReturnValue
  public LayerNorm biasInit(Init init) {
    return new LayerNorm(shape, epsilon, affine, bias, inits.withBiases(init));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    requireEnding(TYPE, x, shape);
    if (!affine) {
      return LayerChecks.floating(x).layerNorm(shape, null, null, epsilon);
    }
    Tensor weight = pass.parameter("weight");
    return x.to(weight.dtype())
        .layerNorm(shape, weight, bias ? pass.parameter("bias") : null, epsilon);
  }

  @Override
  public List<Parameter> parameters() {
    return affine ? inits.affine(shape).subList(0, bias ? 2 : 1) : List.of();
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return new Description()
        .add("shape", shape)
        .add("epsilon", epsilon)
        .add("affine", affine)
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
