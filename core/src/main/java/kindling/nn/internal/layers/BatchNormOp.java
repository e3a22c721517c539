package kindling.nn.internal.layers;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.backend.BatchNormKernels;
import kindling.backend.Binary;
import kindling.backend.ChannelsLast;
import kindling.backend.Epilogue;
import kindling.backend.Strided;
import kindling.tensor.Autograd;
import kindling.tensor.Tensor;
import kindling.tensor.internal.SharedGradient;
import kindling.tensor.internal.TensorMemory;
import org.jspecify.annotations.Nullable;

/**
 * The arithmetic of batch norm, on {@code [rows, channels, positions]} in F32 or F64, not empty.
 * With the backend's fused kernels, the result and the gradient are the only large tensors made.
 */
public final class BatchNormOp {
  private static final String NAME = "batchNorm";

  private final Tensor x;
  private final Tensor values;
  private final Tensor mean;
  private final Tensor variance;
  private @Nullable Tensor inverseStd;
  private final double epsilon;

  /**
   * Whether the mean and the variance were computed from x, so that x's gradient flows through
   * them.
   */
  private final boolean own;

  private BatchNormOp(Tensor x, Tensor mean, Tensor variance, double epsilon, boolean own) {
    this.x = x;
    this.values = x.detach();
    this.mean = mean;
    this.variance = variance;

    this.epsilon = epsilon;
    this.own = own;
  }

  public static BatchNormOp by(Tensor x, Tensor mean, Tensor variance, double epsilon) {
    return new BatchNormOp(x, mean, variance, epsilon, false);
  }

  /** The same as {@link #by} and {@link #apply}, as a part of the convolution before. */
  public static Epilogue.Norm forEpilogue(
      Tensor mean,
      Tensor variance,
      double epsilon,
      @Nullable Tensor weight,
      @Nullable Tensor bias) {
    Tensor inverseStd = variance.add(epsilon).rsqrt();
    return new Epilogue.Norm(
        TENSORS.data(mean),
        TENSORS.data(weight == null ? inverseStd : inverseStd.mul(weight)),
        TENSORS.data(bias == null ? Tensor.zerosLike(inverseStd) : bias));
  }

  public static BatchNormOp byOwnMoments(Tensor x, double epsilon) {
    return byOwnMoments(x, epsilon, null);
  }

  private static BatchNormOp byOwnMoments(
      Tensor x, double epsilon, BatchNormKernels.@Nullable Running running) {
    Tensor values = x.detach();
    BatchNormKernels kernels = kernels(x);
    if (kernels != null) {
      BatchNormOp op = new BatchNormOp(x, perChannel(x), perChannel(x), epsilon, true);
      kernels.moments(TENSORS.data(x), moments(op.mean, op.variance), running);
      return op;
    }
    Tensor mean = channelSums(values).div(count(x));
    return new BatchNormOp(x, mean, products(values, mean, null).div(count(x)), epsilon, true);
  }

  /** Batch norm by the batch's own moments, and the running moments that follow from those. */
  public record Tracked(BatchNormOp op, Tensor mean, Tensor variance) {}

  /** The running moments move by {@code momentum} toward the mean and the unbiased variance. */
  public static Tracked tracking(
      Tensor x, double epsilon, Tensor mean, Tensor variance, double momentum) {
    if (kernels(x) != null) {
      Tensor nextMean = perChannel(x);
      Tensor nextVariance = perChannel(x);
      BatchNormKernels.Running running =
          new BatchNormKernels.Running(
              moments(mean, variance), momentum, moments(nextMean, nextVariance));
      return new Tracked(byOwnMoments(x, epsilon, running), nextMean, nextVariance);
    }
    BatchNormOp op = byOwnMoments(x, epsilon);
    Tensor unbiased = op.variance.mul((double) count(x) / (double) (count(x) - 1));
    return new Tracked(
        op,
        mean.mul(1 - momentum).add(op.mean.mul(momentum)),
        variance.mul(1 - momentum).add(unbiased.mul(momentum)));
  }

  /** The backend's kernels for the whole of batch norm, if they take this tensor. */
  private static @Nullable BatchNormKernels kernels(Tensor x) {
    BatchNormKernels kernels = TENSORS.data(x).backend().batchNorm();
    return x.dtype() == DType.F32 && x.numel() > 0 && kernels.takes(TENSORS.data(x))
        ? kernels
        : null;
  }

  private static BatchNormKernels.Moments moments(Tensor mean, Tensor variance) {
    return new BatchNormKernels.Moments(TENSORS.data(mean), TENSORS.data(variance));
  }

  private static Tensor perChannel(Tensor x) {
    return TensorMemory.allocate(x.device(), x.dtype(), x.size(1));
  }

  private Tensor likeInput() {
    return TENSORS.tensor(ChannelsLast.allocateLike(TENSORS.data(x), x.dtype()));
  }

  private Tensor inverseStd() {
    if (inverseStd == null) {
      inverseStd = variance.add(epsilon).rsqrt();
    }
    return inverseStd;
  }

  public Tensor mean() {
    return mean;
  }

  /** The biased variance, without Bessel's correction. */
  public Tensor variance() {
    return variance;
  }

  /** {@code (x - mean) / sqrt(variance + epsilon) * weight + bias}. */
  public Tensor apply(Tensor weight, Tensor bias) {
    SharedGradient<Tensor> byBias = new SharedGradient<>(BatchNormOp::channelSums);
    SharedGradient<Tensor> byWeight = new SharedGradient<>(this::weightGradient);
    List<UnaryOperator<Tensor>> composed =
        List.of(
            grad -> inputGradient(grad, weight, byWeight, byBias), byWeight::apply, byBias::apply);
    BatchNormKernels kernels = kernels(x);
    if (kernels == null) {
      Tensor out = affine(inverseStd().mul(weight.detach()), bias.detach(), null, null);
      return TENSORS.record(NAME, out, List.of(x, weight, bias), composed, x, weight);
    }
    Tensor out = likeInput();
    kernels.normalize(
        TENSORS.data(x),
        moments(mean, variance),
        epsilon,
        TENSORS.data(weight),
        TENSORS.data(bias),
        TENSORS.data(out));
    SharedGradient<List<Tensor>> fused =
        new SharedGradient<>(grad -> gradients(kernels, grad, weight));
    List<UnaryOperator<Tensor>> gradients =
        IntStream.range(0, 3)
            .<UnaryOperator<Tensor>>mapToObj(
                i ->
                    grad ->
                        Autograd.isGradEnabled() || (i == 0 && !own)
                            ? composed.get(i).apply(grad)
                            : fused.apply(grad).get(i))
            .toList();
    return TENSORS.record(NAME, out, List.of(x, weight, bias), gradients, x, weight);
  }

  /**
   * By x, the weight and the bias. The first is empty unless x needs one and the moments are its
   * own.
   */
  private List<Tensor> gradients(BatchNormKernels kernels, Tensor grad, Tensor weight) {
    boolean byInput = own && x.requiresGrad();
    List<Tensor> all =
        List.of(
            byInput ? likeInput() : TensorMemory.allocate(x.device(), x.dtype(), 0),
            perChannel(x),
            perChannel(x));
    kernels.gradients(
        TENSORS.data(grad),
        TENSORS.data(x),
        moments(mean, variance),
        epsilon,
        TENSORS.data(weight),
        new BatchNormKernels.Affine(TENSORS.data(all.get(1)), TENSORS.data(all.get(2))),
        byInput ? TENSORS.data(all.get(0)) : null);
    return all;
  }

  private Tensor weightGradient(Tensor grad) {
    return Autograd.isGradEnabled()
        ? channelSums(grad.mul(recordedStandard()))
        : products(values, mean, grad).mul(inverseStd());
  }

  private Tensor inputGradient(
      Tensor grad, Tensor weight, SharedGradient<Tensor> byWeight, SharedGradient<Tensor> byBias) {
    if (!own) {
      return grad.mul(weight.mul(inverseStd()).unsqueeze(1));
    }
    Tensor slope = byWeight.apply(grad).div(-count(x));
    Tensor level = byBias.apply(grad).div(-count(x));
    if (Autograd.isGradEnabled()) {
      return grad.add(recordedStandard().mul(slope.unsqueeze(1)))
          .add(level.unsqueeze(1))
          .mul(weight.mul(recordedInverseStd()).unsqueeze(1));
    }
    Tensor gain = weight.mul(inverseStd());
    return affine(slope.mul(inverseStd()).mul(gain), level.mul(gain), grad, gain);
  }

  // The fused kernels record no autograd history, so for a second derivative these two methods
  // compute the moments again from tensor operations.
  private Tensor recordedStandard() {
    Tensor center = own ? channelSums(x).div(count(x)) : mean;
    return x.sub(center.unsqueeze(1)).mul(recordedInverseStd().unsqueeze(1));
  }

  private Tensor recordedInverseStd() {
    return own ? x.variance(new int[] {0, 2}, 0, false).add(epsilon).rsqrt() : inverseStd();
  }

  private static long count(Tensor x) {
    return x.size(0) * x.size(2);
  }

  private static Tensor channelSums(Tensor x) {
    return (x.size(2) == 1 ? x.squeeze(2) : x.sum(2)).sum(0);
  }

  /** Each channel's sum of {@code (x - center) * other}, or of the square where there is none. */
  private static Tensor products(Tensor x, Tensor center, @Nullable Tensor other) {
    Strided data = TENSORS.data(x);
    if (x.size(2) > 1) {
      Strided sums = data.backend().allocate(x.dtype(), new long[] {x.size(0), x.size(1)});
      if (data.backend().fused().centredProducts(data, perRow(center, x), data(other), sums)) {
        return TENSORS.tensor(sums).sum(0);
      }
    }
    Tensor terms = x.sub(center.unsqueeze(1));
    update(terms, Binary.MUL, other == null ? terms : other);
    return channelSums(terms);
  }

  /** {@code (x - mean) * scale + shift}, plus {@code other * gain} where those are given. */
  private Tensor affine(Tensor scale, Tensor shift, @Nullable Tensor other, @Nullable Tensor gain) {
    Strided data = TENSORS.data(values);
    Strided out = data.backend().allocate(x.dtype(), x.shape());
    Tensor result = TENSORS.tensor(out);
    if (x.size(2) > 1
        && data.backend()
            .fused()
            .centredAffine(
                data,
                perRow(mean, x),
                perRow(scale, x),
                perRow(shift, x),
                data(other),
                gain == null ? null : perRow(gain, x),
                out)) {
      return result;
    }
    out.backend().map(Binary.SUB, data, TENSORS.data(mean.unsqueeze(1)).expand(x.shape()), out);
    update(result, Binary.MUL, scale.unsqueeze(1));
    update(result, Binary.ADD, shift.unsqueeze(1));
    if (other != null && gain != null) {
      update(result, Binary.ADD, other.mul(gain.unsqueeze(1)));
    }
    return result;
  }

  private static void update(Tensor fresh, Binary function, Tensor operand) {
    Strided out = TENSORS.data(fresh);
    out.backend().map(function, out, TENSORS.data(operand).expand(fresh.shape()), out);
  }

  private static Strided perRow(Tensor perChannel, Tensor x) {
    return TENSORS.data(perChannel).expand(new long[] {x.size(0), x.size(1)});
  }

  private static @Nullable Strided data(@Nullable Tensor x) {
    return x == null ? null : TENSORS.data(x);
  }
}
