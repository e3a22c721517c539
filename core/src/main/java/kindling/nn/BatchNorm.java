package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import kindling.DType;
import kindling.backend.Epilogue;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.BatchNormOp;
import kindling.nn.internal.layers.Description;
import kindling.nn.internal.layers.Inits;
import kindling.nn.internal.layers.LayerChecks;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;
import kindling.tensor.internal.TensorAccess;
import org.jspecify.annotations.Nullable;

/** The layer of {@link Layers#batchNorm}. */
public final class BatchNorm implements Layer {
  private static final long serialVersionUID = 1;
  static final String TYPE = "batchNorm";
  private static final String MEAN = "running_mean";
  private static final String VARIANCE = "running_var";

  private final long channels;
  private final double epsilon;
  private final double momentum;
  private final boolean affine;
  private final Inits inits;

  private BatchNorm(long channels, double epsilon, double momentum, boolean affine, Inits inits) {
    this.channels = LayerChecks.size(TYPE, "channels", channels);
    this.epsilon = LayerChecks.positive(TYPE, "epsilon", epsilon);
    this.momentum = LayerChecks.fraction(TYPE, "momentum", momentum);
    this.affine = affine;
    this.inits = inits;
  }

  static BatchNorm of(long channels) {
    return new BatchNorm(channels, 1e-5, 0.1, true, Inits.DEFAULTS);
  }

  static BatchNorm read(Fields json) {
    json.allowOnly("channels", "epsilon", "momentum", "affine");
    return of(json.integer("channels"))
        .epsilon(json.number("epsilon"))
        .momentum(json.number("momentum"))
        .affine(json.flag("affine"));
  }

  /** What is added to the variance; 1e-5 by default. */
  @CheckReturnValue
  public BatchNorm epsilon(double epsilon) {
    return new BatchNorm(channels, epsilon, momentum, affine, inits);
  }

  /** The share of a step's moments in the running ones; 0.1 by default. */
  @CheckReturnValue
  public BatchNorm momentum(double momentum) {
    return new BatchNorm(channels, epsilon, momentum, affine, inits);
  }

  /** Whether each channel has a weight and a bias; it has by default. */
  @CheckReturnValue
  public BatchNorm affine(boolean affine) {
    return new BatchNorm(channels, epsilon, momentum, affine, inits);
  }

  @CheckReturnValue
  public BatchNorm weightInit(Init init) {
    return new BatchNorm(channels, epsilon, momentum, affine, inits.withWeights(init));
  }

  @CheckReturnValue
  public BatchNorm biasInit(Init init) {
    return new BatchNorm(channels, epsilon, momentum, affine, inits.withBiases(init));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    if (x.dim() < 2 || x.size(1) != channels) {
      throw LayerChecks.mismatch(TYPE, "[rows, " + channels + ", ...]", x);
    }
    DType dtype = pass.parameter(MEAN).dtype();
    if (x.numel() == 0) {
      return x.to(dtype);
    }
    Tensor input = LayerChecks.widened(x, dtype).reshape(x.size(0), channels, -1);
    Tensor runningMean = pass.parameter(MEAN).to(input.dtype());
    Tensor runningVariance = pass.parameter(VARIANCE).to(input.dtype());
    long count = x.numel() / channels;
    BatchNormOp standard;
    // A single value has no variance, and would normalize to the bias alone, so it uses the running
    // moments.
    if (pass.isTraining() && !pass.isFrozen() && count > 1) {
      BatchNormOp.Tracked tracked =
          BatchNormOp.tracking(input, epsilon, runningMean, runningVariance, momentum);
      standard = tracked.op();
      pass.updateStatistic(MEAN, tracked.mean());
      pass.updateStatistic(VARIANCE, tracked.variance());
    } else {
      standard = BatchNormOp.by(input, runningMean, runningVariance, epsilon);
    }
    TensorFactory like = Tensor.on(input.device(), input.dtype());
    Tensor weight = affine ? pass.parameter("weight").to(input.dtype()) : like.ones(channels);
    Tensor bias = affine ? pass.parameter("bias").to(input.dtype()) : like.zeros(channels);
    return standard.apply(weight, bias).reshape(x.shape()).to(dtype);
  }

  /** This layer in scoring, and what follows it, as the epilogue of a convolution. */
  Epilogue epilogue(Pass pass, @Nullable Tensor residual, boolean relu) {
    return new Epilogue(
        BatchNormOp.forEpilogue(
            pass.parameter(MEAN),
            pass.parameter(VARIANCE),
            epsilon,
            affine ? pass.parameter("weight") : null,
            affine ? pass.parameter("bias") : null),
        residual == null ? null : TensorAccess.TENSORS.data(residual),
        relu);
  }

  @Override
  public boolean couplesRows() {
    return true;
  }

  @Override
  public List<Parameter> parameters() {
    List<Parameter> all = new ArrayList<>(affine ? inits.affine(channels) : List.of());
    all.add(Parameter.statistic(MEAN, Init.zeros(), channels));
    all.add(Parameter.statistic(VARIANCE, Init.ones(), channels));
    return List.copyOf(all);
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return new Description()
        .add("channels", channels)
        .add("epsilon", epsilon)
        .add("momentum", momentum)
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
