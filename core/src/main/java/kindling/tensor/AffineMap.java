package kindling.tensor;

import static java.util.Objects.requireNonNull;
import static kindling.tensor.Tape.edge;
import static kindling.tensor.Tape.record;

import kindling.backend.Backend;
import kindling.backend.Binary;
import kindling.backend.GpuKernels;
import kindling.backend.Strided;
import kindling.backend.Unary;
import kindling.tensor.internal.LinearEpilogue;
import kindling.tensor.internal.Precision;
import kindling.tensor.internal.SharedGradient;
import kindling.tensor.internal.TensorMemory;
import org.jspecify.annotations.Nullable;

/**
 * One call of {@code x weightᵀ + bias}, and of its {@link LinearEpilogue}. On a GPU a ReLU is part
 * of the product, and the activation's gradient is one kernel with the bias's.
 */
final class AffineMap {
  /** A gradient that has passed the activation, and the sums of its columns. */
  private @Nullable Tensor gated;

  private @Nullable Tensor byBias;

  private AffineMap() {}

  static Tensor apply(Tensor x, Tensor weight, @Nullable Tensor bias, LinearEpilogue epilogue) {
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
    long[] shape = Shapes.with(x.shape(), x.dim() - 1, weight.size(0));
    long rows = x.data.count(0, x.dim() - 1);
    boolean packs = x.data.backend().fused().takesLinear(rows, weight.data.permute(1, 0));
    Unary activation =
        epilogue.activation == Unary.RELU || epilogue.activation == Unary.GELU
            ? epilogue.activation
            : null;
    Tensor residual = packs && suits(epilogue.residual, x, shape) ? epilogue.residual : null;
    Tensor y =
        new AffineMap()
            .ofRows(
                matrix(x, rows),
                weight,
                bias,
                activation,
                residual == null ? null : matrix(residual, rows),
                packs);
    y = x.dim() == 2 ? y : y.reshape(shape);
    return activation == null && residual == null ? epilogue.apply(y) : y;
  }

  private static boolean suits(@Nullable Tensor residual, Tensor x, long[] shape) {
    return residual != null
        && residual.dtype() == x.dtype()
        && residual.device().equals(x.device())
        && residual.layout().hasShape(shape);
  }

  private static Tensor matrix(Tensor x, long rows) {
    return x.dim() == 2 ? x : x.reshape(rows, x.size(-1));
  }

  /**
   * @param packs whether the backend's fused kernel takes the product, as it must for a residual
   */
  private Tensor ofRows(
      Tensor x,
      Tensor weight,
      @Nullable Tensor bias,
      @Nullable Unary activation,
      @Nullable Tensor residual,
      boolean packs) {
    boolean rounds = Precision.rounds(x);
    Factor rows = Factor.of(x, rounds);
    Factor filters = Factor.of(weight, rounds);
    Strided turned = filters.data().permute(1, 0);
    boolean relu = activation == Unary.RELU;
    // Only GELU's gradient reads the values from before an epilogue. Otherwise these are
    // overwritten.
    Strided product;
    Strided activated;
    if (packs) {
      Backend backend = turned.backend();
      long[] shape = {x.size(0), weight.size(0)};
      product = backend.allocate(x.dtype(), shape);
      activated =
          activation == Unary.GELU && Tape.isRecording()
              ? backend.allocate(x.dtype(), shape)
              : product;
      backend
          .fused()
          .linear(
              rows.data(),
              turned,
              bias == null ? null : bias.data.expand(shape),
              activation,
              residual == null ? null : residual.data,
              product,
              activated);
    } else {
      Tensor plain = Factor.product(rows.data(), turned, x.dtype(), bias, relu);
      product = plain.data;
      activated =
          activation == Unary.GELU ? Kernels.map(Unary.GELU, plain, plain.dtype()).data : product;
    }
    SharedGradient<Factor> upstream = new SharedGradient<>(grad -> Factor.of(grad, rounds));
    Tensor sums =
        record(
            "linear",
            new Tensor(product),
            residual == null ? null : edge(residual, grad -> grad),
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
        new Tensor(activated),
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
