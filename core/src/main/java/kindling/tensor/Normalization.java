package kindling.tensor;

import static kindling.tensor.Tape.edge;
import static kindling.tensor.Tape.record;

import java.util.List;
import java.util.function.UnaryOperator;
import kindling.DType;
import kindling.backend.Strided;
import kindling.tensor.internal.SharedGradient;
import org.jspecify.annotations.Nullable;

/**
 * Softmax and layer normalization of checked F32 or F64 operands that are not empty: each as the
 * backend's fused kernel and as the composition that defines it.
 */
final class Normalization {
  private Normalization() {}

  static Tensor softmax(boolean log, Tensor x, int axis) {
    Tensor out = blank(x);
    if (axis != x.dim() - 1 || !out.data.backend().fused().softmax(log, x.data, out.data)) {
      Tensor shifted = x.sub(x.detach().amax(axis, true));
      Tensor powers = shifted.exp();
      Tensor total = powers.sum(axis, true);
      return log ? shifted.sub(total.log()) : powers.div(total);
    }
    return record(
        log ? "logSoftmax" : "softmax", out, x, grad -> softmaxGradient(log, grad, out), out);
  }

  private static Tensor softmaxGradient(boolean log, Tensor grad, Tensor y) {
    if (!Tape.isRecording()) {
      Tensor out = blank(y);
      if (out.data.backend().fused().softmaxGradient(log, grad.data, y.data, out.data)) {
        return out;
      }
    }
    return log
        ? grad.sub(y.exp().mul(grad.sum(-1, true)))
        : grad.sub(grad.mul(y).sum(-1, true)).mul(y);
  }

  /** Over the last axis, with a weight and a bias of one dimension. */
  static Tensor layerNorm(
      Tensor x, @Nullable Tensor weight, @Nullable Tensor bias, double epsilon) {
    Tensor out = blank(x);
    if (!out.data
        .backend()
        .fused()
        .layerNorm(x.data, data(weight), data(bias), epsilon, out.data)) {
      return composedLayerNorm(x, weight, bias, epsilon);
    }
    // One kernel gives all three gradients.
    SharedGradient<List<Tensor>> fused =
        new SharedGradient<>(
            grad ->
                weight == null || !weight.requiresGrad()
                    ? List.of()
                    : layerNormGradients(grad, x, weight, epsilon));
    return record(
        "layerNorm",
        out,
        edge(
            x,
            grad ->
                fused.apply(grad).isEmpty()
                    ? layerNormGradient(grad, x, weight, epsilon)
                    : fused.apply(grad).get(0),
            x,
            weight == null ? x : weight),
        weight == null
            ? null
            : edge(
                weight,
                grad ->
                    fused.apply(grad).isEmpty()
                        ? grad.mul(layerNorm(x, null, null, epsilon))
                        : fused.apply(grad).get(1),
                x),
        bias == null
            ? null
            : edge(bias, grad -> fused.apply(grad).isEmpty() ? grad : fused.apply(grad).get(2)));
  }

  /** The gradients by x, the weight and a bias; none where there is no kernel for them all. */
  private static List<Tensor> layerNormGradients(
      Tensor grad, Tensor x, Tensor weight, double epsilon) {
    if (x.dtype() != DType.F32 || Tape.isRecording()) {
      return List.of();
    }
    List<Tensor> all = List.of(blank(x), blank(weight), blank(weight));
    return x.data
            .backend()
            .fused()
            .layerNormGradients(
                grad.data,
                x.data,
                weight.data,
                epsilon,
                all.get(0).data,
                all.get(1).data,
                all.get(2).data)
        ? all
        : List.of();
  }

  /** Also takes an empty tensor. */
  static Tensor composedLayerNorm(
      Tensor x, @Nullable Tensor weight, @Nullable Tensor bias, double epsilon) {
    Tensor centered = centered(x, new int[] {-1});
    Tensor standard = centered.div(deviation(centered, epsilon));
    Tensor scaled = weight == null ? standard : standard.mul(weight);
    return bias == null ? scaled : scaled.add(bias);
  }

  private static Tensor layerNormGradient(
      Tensor grad, Tensor x, @Nullable Tensor weight, double epsilon) {
    if (!Tape.isRecording()) {
      Tensor out = blank(x);
      if (out.data
          .backend()
          .fused()
          .layerNormGradient(grad.data, x.data, data(weight), epsilon, out.data)) {
        return out;
      }
    }
    Tensor centered = centered(x, new int[] {-1});
    Tensor deviation = deviation(centered, epsilon);
    Tensor standard = centered.div(deviation);
    Tensor scaled = weight == null ? grad : grad.mul(weight);
    return scaled
        .sub(scaled.mean(-1, true))
        .sub(standard.mul(scaled.mul(standard).mean(-1, true)))
        .div(deviation);
  }

  /** Less its mean. The second subtraction removes what rounding left of a large one. */
  static Tensor centered(Tensor x, int[] dims) {
    Tensor roughly = x.sub(x.detach().mean(dims, true));
    return roughly.sub(roughly.mean(dims, true));
  }

  /** A root that is given a gradient of zero where it is zero, and so has no finite one. */
  static Tensor flatAtZero(Tensor x, Tensor isZero, UnaryOperator<Tensor> root) {
    TensorFactory like = Kernels.factory(x);
    return like.zeros().where(isZero, root.apply(like.ones().where(isZero, x)));
  }

  private static Tensor deviation(Tensor centered, double epsilon) {
    return centered.square().mean(-1, true).add(epsilon).sqrt();
  }

  private static Tensor blank(Tensor like) {
    return new Tensor(like.data.backend().allocate(like.dtype(), like.shape()));
  }

  private static @Nullable Strided data(@Nullable Tensor x) {
    return x == null ? null : x.data;
  }
}
