package kindling.tensor;

import static kindling.tensor.Tape.record;

import kindling.DType;
import kindling.backend.Reduce;
import kindling.backend.Strided;

/**
 * Reductions over all dimensions, one, or a list of them. {@code keepDim} leaves each as size one.
 * Half types accumulate in f32.
 */
public sealed interface ReductionOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  default Tensor sum() {
    return sum(new int[0], false);
  }

  default Tensor sum(int dim) {
    return sum(dim, false);
  }

  default Tensor sum(int dim, boolean keepDim) {
    return sum(new int[] {dim}, keepDim);
  }

  /** Integers and booleans give I64. */
  default Tensor sum(int[] dims, boolean keepDim) {
    Tensor x = self();
    Axes axes = Axes.of("sum", x, dims, keepDim);
    return record(
        "sum",
        axes.reduce(Reduce.SUM, x, x.dtype().isFloatingPoint() ? x.dtype() : DType.I64),
        x,
        axes::spread);
  }

  default Tensor mean() {
    return mean(new int[0], false);
  }

  default Tensor mean(int dim) {
    return mean(dim, false);
  }

  default Tensor mean(int dim, boolean keepDim) {
    return mean(new int[] {dim}, keepDim);
  }

  /** The mean of nothing is NaN. */
  default Tensor mean(int[] dims, boolean keepDim) {
    Tensor x = self();
    Promotion.requireFloating("mean", x);
    Axes axes = Axes.of("mean", x, dims, keepDim);
    Tensor out =
        axes.reduce(Reduce.SUM, x, Promotion.accumulated(x.dtype()))
            .div(axes.count())
            .to(x.dtype());
    return record("mean", out, x, grad -> axes.spread(grad.div(axes.count())));
  }

  default Tensor amax() {
    return amax(new int[0], false);
  }

  default Tensor amax(int dim) {
    return amax(dim, false);
  }

  default Tensor amax(int dim, boolean keepDim) {
    return amax(new int[] {dim}, keepDim);
  }

  /** The largest value, or NaN if there is one. Ties share the gradient equally. */
  default Tensor amax(int[] dims, boolean keepDim) {
    Tensor x = self();
    Axes axes = Axes.of("amax", x, dims, keepDim);
    Tensor out = axes.reduce(Reduce.MAX, x, x.dtype());
    return record(
        "amax",
        out,
        x,
        grad -> {
          Tensor ties = x.eq(axes.spread(out));
          return axes.spread(grad.div(axes.reduce(Reduce.SUM, ties, DType.I64))).mul(ties);
        },
        x,
        out);
  }

  /** The position in the flattened tensor. */
  default Tensor argmax() {
    return self().detach().flatten().argmax(0);
  }

  default Tensor argmax(int dim) {
    return argmax(dim, false);
  }

  /** The I64 position of the first largest value; NaN counts as largest. */
  default Tensor argmax(int dim, boolean keepDim) {
    Tensor x = self();
    Axes axes = Axes.of("argmax", x, new int[] {dim}, keepDim);
    axes.requireElements(x);
    Strided rows =
        x.dim() == 0
            ? x.data.expand(new long[] {1})
            : x.data.moveLast(Shapes.axis("argmax", x, dim));
    Strided out = rows.backend().allocate(DType.I64, axes.resultShape());
    rows.backend().argReduce(true, rows, out);
    return new Tensor(out);
  }

  /** {@code exp(x)} over its sum along a dimension, without overflow. */
  default Tensor softmax(int dim) {
    Promotion.requireFloating("softmax", self());
    return self()
        .to(Promotion.accumulated(self().dtype()))
        .logSoftmax(dim)
        .exp()
        .to(self().dtype());
  }

  /** The logarithm of {@link #softmax}, without underflow. */
  default Tensor logSoftmax(int dim) {
    Tensor x = self();
    Promotion.requireFloating("logSoftmax", x);
    Shapes.axisOrScalar("logSoftmax", x, dim);
    if (x.numel() == 0) {
      return x.copy();
    }
    Tensor shifted = x.to(Promotion.accumulated(x.dtype())).sub(x.detach().amax(dim, true));
    return shifted.sub(shifted.exp().sum(dim, true).log()).to(x.dtype());
  }
}
