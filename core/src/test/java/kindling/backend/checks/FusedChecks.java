package kindling.backend.checks;

import static kindling.backend.checks.Closeness.OF_LARGEST;
import static kindling.backend.checks.Closeness.ROUNDED;
import static kindling.backend.checks.Samples.text;

import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import kindling.DType;
import kindling.nn.Loss;
import kindling.tensor.AttentionOptions;
import kindling.tensor.Autograd;
import kindling.tensor.Conv;
import kindling.tensor.Interpolation;
import kindling.tensor.InterpolationMode;
import kindling.tensor.Pool;
import kindling.tensor.Tensor;

/** The kernels of a training step, with their gradients. */
final class FusedChecks {
  private final Agreement agreement;
  private final Samples samples = new Samples();

  FusedChecks(Agreement agreement) {
    this.agreement = agreement;
  }

  void run() {
    for (DType dtype : Samples.FLOATS) {
      rows(dtype, 5, 1);
      rows(dtype, 9, 33);
      rows(dtype, 3, 257);
      rows(dtype, 2, 5_000);
    }
    if (agreement.scale() == Scale.LARGE) {
      rows(DType.F32, 70_001, 10);
      rows(DType.F32, 600, 1_024);
      rows(DType.BF16, 600, 1_024);
      rows(DType.F32, 3, 100_003);
    }
    for (double special : Samples.SPECIALS) {
      long side = agreement.scale().pick(33, 300);
      agreement.check(
          "softmax, layerNorm and crossEntropy with " + special + " at each position",
          ROUNDED,
          x ->
              List.of(
                  x[0].softmax(1),
                  x[0].logSoftmax(1),
                  x[0].layerNorm(new long[] {side}),
                  Loss.crossEntropy().perExample(x[0], x[1])),
          samples.withDiagonal(special, side),
          samples.index(side, side));
    }
    attention(5, 33);
    attention(2, agreement.scale().pick(1_100, 5_000));
    windows(agreement.scale().pick(new long[] {2, 4, 11, 13}, new long[] {16, 32, 29, 31}));
  }

  /** The result, then the gradients of its sum under uneven weights. */
  static List<Object> withGradients(Tensor out, Tensor... inputs) {
    Tensor weights =
        Tensor.arange(out.numel()).mul(7).remainder(11).affine(0.25, -1.125).reshape(out.shape());
    Tensor total = out.mul(weights.to(out.dtype()).to(out.device())).sum();
    return List.of(out, Autograd.grad(total, Arrays.asList(inputs)));
  }

  private void rows(DType dtype, long rows, long length) {
    Tensor values = samples.normal(dtype, rows, length).requireGrad();
    layout("", x -> x, values);
    layout(" at an odd offset", x -> Samples.shifted(x, 1), values);
    layout(" by columns", x -> Samples.relaid(x, -2), values);
  }

  private void layout(String name, UnaryOperator<Tensor> layout, Tensor values) {
    String what = " of " + text(values) + name;
    long length = values.size(1);
    agreement.check(
        "softmax" + what,
        OF_LARGEST,
        x -> {
          Tensor y = layout.apply(x[0]);
          // Without the factor, the values of a long row would all be within tolerance of zero.
          return withGradients(y.softmax(1).mul(Math.min(length, 1_000)), y);
        },
        values);
    agreement.check(
        "logSoftmax" + what,
        OF_LARGEST,
        x -> {
          Tensor y = layout.apply(x[0]);
          return withGradients(y.logSoftmax(1), y);
        },
        values);
    agreement.check(
        "layerNorm" + what,
        OF_LARGEST,
        x -> {
          Tensor y = layout.apply(x[0]);
          return withGradients(y.layerNorm(x[1], x[2]), y, x[1], x[2]);
        },
        values,
        samples.normal(values.dtype(), length).requireGrad(),
        samples.normal(values.dtype(), length).requireGrad());
    agreement.check(
        "crossEntropy" + what,
        ROUNDED,
        x -> {
          Tensor y = layout.apply(x[0]);
          return withGradients(Loss.crossEntropy().perExample(y, layout.apply(x[1])), y);
        },
        values,
        samples.index(length, values.size(0)));
  }

  private void attention(long queries, long keys) {
    for (Tensor mask :
        List.of(
            samples.index(2, 2, 1, 1, keys).eq(0),
            samples.normal(DType.F32, 2, queries, keys).requireGrad())) {
      for (boolean causal : new boolean[] {false, true}) {
        AttentionOptions options = AttentionOptions.defaults().causal(causal);
        agreement.check(
            "attention with the mask " + text(mask) + (causal ? ", causal" : ""),
            ROUNDED,
            x ->
                withGradients(
                    x[0].scaledDotProductAttention(x[1], x[1], options.mask(x[2])),
                    Arrays.stream(x).filter(Tensor::requiresGrad).toArray(Tensor[]::new)),
            samples.normal(DType.F32, 2, 2, queries, 2).requireGrad(),
            samples.normal(DType.F32, 2, 1, keys, 2).requireGrad(),
            mask);
      }
    }
  }

  private void windows(long[] shape) {
    for (DType dtype : List.of(DType.F32, DType.F64)) {
      Tensor images = samples.whole(dtype, shape).requireGrad();
      for (Conv conv :
          List.of(
              Conv.defaults().padding(1), Conv.defaults().stride(2, 1).dilation(1, 2).groups(2))) {
        agreement.check(
            "conv2d of " + text(images) + " with " + conv,
            ROUNDED,
            x -> withGradients(x[0].conv2d(x[1], x[2], conv), x),
            images,
            samples.whole(dtype, 6, shape[1] / conv.groups(), 3, 3).requireGrad(),
            samples.whole(dtype, 6).requireGrad());
      }
      for (Interpolation to :
          List.of(
              Interpolation.byFactor(2),
              Interpolation.toSize(7, 40).mode(InterpolationMode.BICUBIC))) {
        agreement.check(
            text(images) + " resized by " + to,
            ROUNDED,
            x -> withGradients(x[0].interpolate(to), x),
            images);
      }
      for (Pool pool :
          List.of(Pool.of(2), Pool.of(3).stride(2).padding(1), Pool.of(3).ceilMode(true))) {
        agreement.check(
            "pooling of " + text(images) + " with " + pool,
            ROUNDED,
            x ->
                List.of(
                    withGradients(x[0].maxPool2d(pool), x), withGradients(x[0].avgPool2d(pool), x)),
            images);
      }
    }
  }
}
