package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import kindling.Layout;
import kindling.ShapeException;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.Inits;
import kindling.nn.internal.layers.LayerChecks;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#groupNorm}. */
public final class GroupNorm implements Layer {
  private static final long serialVersionUID = 1;
  static final String TYPE = "groupNorm";

  private final long groups;
  private final long channels;
  private final double epsilon;
  private final boolean affine;
  private final Inits inits;

  private GroupNorm(long groups, long channels, double epsilon, boolean affine, Inits inits) {
    this.groups = LayerChecks.size(TYPE, "groups", groups);
    this.channels = LayerChecks.size(TYPE, "channels", channels);
    if (channels % groups != 0) {
      throw new ShapeException(
          TYPE + ": " + groups + " groups must divide the " + channels + " channels");
    }
    this.epsilon = LayerChecks.positive(TYPE, "epsilon", epsilon);
    this.affine = affine;
    this.inits = inits;
  }

  static GroupNorm of(long groups, long channels) {
    return new GroupNorm(groups, channels, 1e-5, true, Inits.DEFAULTS);
  }

  static GroupNorm read(Fields json) {
    json.allowOnly("groups", "channels", "epsilon", "affine");
    return of(json.integer("groups"), json.integer("channels"))
        .epsilon(json.number("epsilon"))
        .affine(json.flag("affine"));
  }

  /** What is added to the variance; 1e-5 by default. */
  @CheckReturnValue
  public GroupNorm epsilon(double epsilon) {
    return new GroupNorm(groups, channels, epsilon, affine, inits);
  }

  /** Whether each channel has a weight and a bias; it has by default. */
  @CheckReturnValue
  public GroupNorm affine(boolean affine) {
    return new GroupNorm(groups, channels, epsilon, affine, inits);
  }

  @CheckReturnValue
  public GroupNorm weightInit(Init init) {
    return new GroupNorm(groups, channels, epsilon, affine, inits.withWeights(init));
  }

  @CheckReturnValue
  public GroupNorm biasInit(Init init) {
    return new GroupNorm(groups, channels, epsilon, affine, inits.withBiases(init));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    if (x.dim() < 2 || x.size(1) != channels) {
      throw LayerChecks.mismatch(TYPE, "[rows, " + channels + ", ...]", x);
    }
    Tensor input = affine ? x.to(pass.parameter("weight").dtype()) : LayerChecks.floating(x);
    long positions = Layout.of(Arrays.copyOfRange(x.shape(), 2, x.dim())).count();
    long size = channels / groups * positions;
    Tensor y =
        input
            .reshape(x.size(0), groups, size)
            .layerNorm(new long[] {size}, null, null, epsilon)
            .reshape(x.size(0), channels, positions);
    if (affine) {
      y = y.mul(pass.parameter("weight").unsqueeze(1)).add(pass.parameter("bias").unsqueeze(1));
    }
    return y.reshape(x.shape());
  }

  @Override
  public List<Parameter> parameters() {
    return affine ? inits.affine(channels) : List.of();
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return new Description()
        .add("groups", groups)
        .add("channels", channels)
        .add("epsilon", epsilon)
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
