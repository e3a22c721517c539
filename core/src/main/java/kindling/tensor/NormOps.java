package kindling.tensor;

import static kindling.tensor.Normalization.flatAtZero;

import java.util.Arrays;
import kindling.DType;
import org.jspecify.annotations.Nullable;

/** Softmax, norms and normalization, of floating-point tensors. Half types compute in f32. */
public sealed interface NormOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  /** {@code exp(x)} over its sum along a dimension, without overflow. */
  default Tensor softmax(int dim) {
    return softmax("softmax", false, dim);
  }

  /** The logarithm of {@link #softmax}, without underflow. */
  default Tensor logSoftmax(int dim) {
    return softmax("logSoftmax", true, dim);
  }

  private Tensor softmax(String operation, boolean log, int dim) {
    Tensor x = self();
    Promotion.requireFloating(operation, x);
    int axis = Shapes.axisOrScalar(operation, x, dim);
    return x.numel() == 0
        ? x.copy()
        : Normalization.softmax(log, x.to(Promotion.accumulated(x.dtype())), axis).to(x.dtype());
  }

  /** The Euclidean norm of all elements. */
  default Tensor norm() {
    return norm(2);
  }

  /** The p-norm over the given dimensions, or over all if none is given. */
  default Tensor norm(double p, int... dims) {
    return norm(p, dims, false);
  }

  /**
   * {@code sum(|x|^p)^(1/p)}, with the elements taken as one vector. For p = 0 it counts those that
   * are not zero, and for infinite p it is the largest or smallest magnitude. The gradient is zero
   * at an element that is zero and wherever the norm is.
   */
  default Tensor norm(double p, int[] dims, boolean keepDim) {
    Tensor x = self();
    Promotion.requireFloating("norm", x);
    Axes axes = Axes.of("norm", x, dims, keepDim);
    if (p < 0 || Double.isInfinite(p)) {
      axes.requireElements(x);
    }
    Tensor wide = x.to(Promotion.accumulated(x.dtype()));
    Tensor norm;
    if (p == 0) {
      Tensor count = x.ne(0).sum(dims, keepDim).to(x.dtype());
      norm = Tape.record("norm", count, x, grad -> axes.spread(Tensor.zerosLike(grad)));
    } else if (p == 1) {
      norm = wide.abs().sum(dims, keepDim);
    } else if (p == 2) {
      Tensor total = wide.square().sum(dims, keepDim);
      norm = flatAtZero(total, total.eq(0), Tensor::sqrt);
    } else if (Double.isInfinite(p)) {
      norm = p > 0 ? wide.abs().amax(dims, keepDim) : wide.abs().amin(dims, keepDim);
    } else {
      Tensor isZero = x.eq(0);
      Tensor total = flatAtZero(wide.abs(), isZero, size -> size.pow(p)).sum(dims, keepDim);
      // Under a negative power, one zero makes the sum infinite and so the norm zero.
      Tensor vanishes =
          p < 0 ? isZero.any(dims, keepDim).logicalAnd(total.isNan().logicalNot()) : total.eq(0);
      norm = flatAtZero(total, vanishes, sum -> sum.pow(1 / p));
    }
    return norm.to(x.dtype());
  }

  /** Layer normalization with no weight and no bias. */
  default Tensor layerNorm(long[] normalizedShape) {
    return layerNorm(normalizedShape, null, null);
  }

  /** Layer normalization over the last dimensions, as many as the weight has. */
  default Tensor layerNorm(Tensor weight, @Nullable Tensor bias) {
    return layerNorm(weight.shape(), weight, bias);
  }

  /** Layer normalization with an epsilon of 1e-5. */
  default Tensor layerNorm(long[] normalizedShape, @Nullable Tensor weight, @Nullable Tensor bias) {
    return layerNorm(normalizedShape, weight, bias, 1e-5);
  }

  /**
   * {@code (x - mean) / sqrt(variance + epsilon) * weight + bias}, with the mean and the
   * uncorrected variance taken over the last dimensions.
   *
   * @param normalizedShape the sizes of those dimensions, and the shape of the weight and the bias
   * @param weight null for none; of this tensor's dtype, or F32 for a half type
   * @param bias likewise
   */
  default Tensor layerNorm(
      long[] normalizedShape, @Nullable Tensor weight, @Nullable Tensor bias, double epsilon) {
    Tensor x = self();
    Promotion.requireFloating("layerNorm", x);
    int first = x.dim() - normalizedShape.length;
    if (normalizedShape.length == 0) {
      throw Shapes.error("layerNorm", x, "the normalized shape needs at least one dimension");
    }
    if (first < 0
        || !Arrays.equals(Arrays.copyOfRange(x.shape(), first, x.dim()), normalizedShape)) {
      throw Shapes.error(
          "layerNorm",
          x,
          "does not end in the normalized shape " + Arrays.toString(normalizedShape));
    }
    Tensor rows = x.to(Promotion.accumulated(x.dtype())).flatten(first);
    Tensor scale = flatParameter("weight", weight, normalizedShape);
    Tensor shift = flatParameter("bias", bias, normalizedShape);
    Tensor out =
        x.numel() == 0
            ? Normalization.composedLayerNorm(rows, scale, shift, epsilon)
            : Normalization.layerNorm(rows, scale, shift, epsilon);
    return out.reshape(x.shape()).to(x.dtype());
  }

  private @Nullable Tensor flatParameter(String role, @Nullable Tensor parameter, long[] shape) {
    if (parameter == null) {
      return null;
    }
    Tensor x = self();
    Kernels.backend("layerNorm", x, parameter);
    if (!parameter.layout().hasShape(shape)) {
      throw Shapes.error(
          "layerNorm", x, parameter, "the " + role + " must have shape " + Arrays.toString(shape));
    }
    DType wide = Promotion.accumulated(x.dtype());
    if (parameter.dtype() != x.dtype() && parameter.dtype() != wide) {
      throw Promotion.error(
          "layerNorm", parameter, "the " + role + " must be " + x.dtype() + " like the input");
    }
    return parameter.to(wide).flatten();
  }
}
