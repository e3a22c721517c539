package kindling.tensor;

import static java.util.Objects.requireNonNull;
import static kindling.tensor.Tape.edge;
import static kindling.tensor.Tape.record;

import kindling.backend.Binary;
import kindling.backend.GpuKernels;
import kindling.backend.Unary;
import kindling.tensor.internal.Precision;
import kindling.tensor.internal.SharedGradient;
import kindling.tensor.internal.TensorMemory;
import org.jspecify.annotations.Nullable;

/**
 * One call of {@code x weightᵀ + bias}, and of the activation that follows it, if any. On a GPU a
 * ReLU is part of the product, and the activation's gradient is one kernel with the bias's.
 */
final class AffineMap {
  /** A gradient that has passed the activation, and the sums of its columns. */
  private @Nullable Tensor gated;

  private @Nullable Tensor byBias;

  private AffineMap() {}

  /** {@code activation} is RELU or GELU, or null for none. */
  static Tensor apply(Tensor x, Tensor weight, @Nullable Tensor bias, @Nullable Unary activation) {
    Promotion.requireFactors("linear", x, weight);
    if (x.dim() == 0 || weight.dim() != 2 || x.size(-1) != weight.size(1)) {
      throw Shapes.error(
          "linear",
          x,
          weight,
          "the input's last size must be the second size of a weight [out, in]");
    }
    if (bias != null) {
      Promotion.requireFactors("linear", weight, bias);
      if (!bias.layout().hasShape(weight.size(0))) {
        throw Shapes.error(
            "linear", weight, bias, "the bias needs one value for each row of the weight");
      }
    }
    if (x.dim() == 2) {
      return new AffineMap().ofRows(x, weight, bias, activation);
    }
    Tensor rows = x.reshape(x.data.count(0, x.dim() - 1), x.size(-1));
    return new AffineMap()
        .ofRows(rows, weight, bias, activation)
        .reshape(Shapes.with(x.shape(), x.dim() - 1, weight.size(0)));
  }

  private Tensor ofRows(
      Tensor x, Tensor weight, @Nullable Tensor bias, @Nullable Unary activation) {
    boolean rounds = Precision.rounds(x);
    Factor rows = Factor.of(x, rounds);
    Factor filters = Factor.of(weight, rounds);
    SharedGradient<Factor> upstream = new SharedGradient<>(grad -> Factor.of(grad, rounds));
    boolean relu = activation == Unary.RELU;
    // With a ReLU this holds the values after it. Nothing reads those from before.
    Tensor sums =
        record(
            "linear",
            Factor.product(rows.data(), filters.data().permute(1, 0), x.dtype(), bias, relu),
            edge(x, grad -> upstream.apply(grad).times(filters), weight),
            edge(weight, grad -> upstream.apply(grad).transposed().times(rows), x),
            bias == null
                ? null
                : edge(bias, grad -> byBias != null && grad.equals(gated) ? byBias : grad.sum(0)));
    if (activation == null) {
      return sums;
    }
    boolean sumsBias = bias != null && bias.requiresGrad();
    if (relu) {
      Tensor out = new Tensor(sums.data);
      return record(
          "relu",
          out,
          sums,
          grad ->
              fuses(grad, sumsBias, Binary.GATE, out)
                  ? requireNonNull(gated)
                  : Slopes.gated(grad, out),
          out);
    }
    return record(
        "gelu",
        Kernels.map(Unary.GELU, sums, sums.dtype()),
        sums,
        grad ->
            fuses(grad, sumsBias, Binary.GELU_GRADIENT, sums)
                ? requireNonNull(gated)
                : Slopes.through("gelu", grad, Binary.GELU_GRADIENT, sums, Slopes::ofGelu),
        sums);
  }

  /** Computes {@link #gated} and {@link #byBias}, if one kernel does that. */
  private boolean fuses(Tensor grad, boolean sumsBias, Binary function, Tensor saved) {
    GpuKernels gpu = GpuKernels.of(grad.data);
    if (gpu == null || !sumsBias || Tape.isRecording()) {
      return false;
    }
    gated = TensorMemory.allocate(grad.device(), grad.dtype(), grad.shape());
    byBias = TensorMemory.allocate(grad.device(), grad.dtype(), grad.size(1));
    gpu.activationGradient(function, grad.data, saved.data, gated.data, byBias.data);
    return true;
  }
}
