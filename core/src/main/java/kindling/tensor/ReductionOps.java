package kindling.tensor;

import static kindling.tensor.Tape.record;

import java.util.function.BinaryOperator;
import kindling.DType;
import kindling.backend.Reduce;

/**
 * Reductions over all dimensions, one, or a list of them. {@code keepDim} leaves each as size one.
 * An empty list means all. Half types accumulate in f32.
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

  default Tensor prod() {
    return prod(new int[0], false);
  }

  default Tensor prod(int dim) {
    return prod(dim, false);
  }

  default Tensor prod(int dim, boolean keepDim) {
    return prod(new int[] {dim}, keepDim);
  }

  /** Integers and booleans give I64. The gradient holds with any number of zeros. */
  default Tensor prod(int[] dims, boolean keepDim) {
    Tensor x = self();
    Axes axes = Axes.of("prod", x, dims, keepDim);
    return record(
        "prod",
        axes.reduce(Reduce.PRODUCT, x, x.dtype().isFloatingPoint() ? x.dtype() : DType.I64),
        x,
        grad -> axes.spread(grad).mul(x.numel() == 0 ? x : axes.byRows(x, Scans::productOfOthers)),
        x);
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
    return extreme("amax", Reduce.MAX, dims, keepDim, Tensor::eq);
  }

  default Tensor amin() {
    return amin(new int[0], false);
  }

  default Tensor amin(int dim) {
    return amin(dim, false);
  }

  default Tensor amin(int dim, boolean keepDim) {
    return amin(new int[] {dim}, keepDim);
  }

  /** The smallest value, or NaN if there is one. Ties share the gradient equally. */
  default Tensor amin(int[] dims, boolean keepDim) {
    return extreme("amin", Reduce.MIN, dims, keepDim, Tensor::eq);
  }

  /** The largest of all values, or NaN if there is one. Ties, or the NaNs, share the gradient. */
  default Tensor max() {
    return extreme("max", Reduce.MAX, new int[0], false, ReductionOps::equalOrNan);
  }

  /** The smallest of all values, or NaN if there is one. Ties, or the NaNs, share the gradient. */
  default Tensor min() {
    return extreme("min", Reduce.MIN, new int[0], false, ReductionOps::equalOrNan);
  }

  private static Tensor equalOrNan(Tensor x, Tensor result) {
    return x.eq(result).logicalOr(x.isNan());
  }

  private Tensor extreme(
      String operation, Reduce function, int[] dims, boolean keepDim, BinaryOperator<Tensor> tied) {
    Tensor x = self();
    Axes axes = Axes.of(operation, x, dims, keepDim);
    Tensor out = axes.reduce(function, x, x.dtype());
    return record(
        operation,
        out,
        x,
        grad -> {
          Tensor ties = tied.apply(x, axes.spread(out));
          return axes.spread(grad.div(axes.reduce(Reduce.SUM, ties, DType.I64))).mul(ties);
        },
        x,
        out);
  }

  default Tensor variance() {
    return variance(new int[0], false);
  }

  default Tensor variance(int dim) {
    return variance(dim, false);
  }

  default Tensor variance(int dim, boolean keepDim) {
    return variance(new int[] {dim}, keepDim);
  }

  /** With a correction of one, as for a sample. */
  default Tensor variance(int[] dims, boolean keepDim) {
    return variance(dims, 1, keepDim);
  }

  default Tensor variance(int dim, double correction, boolean keepDim) {
    return variance(new int[] {dim}, correction, keepDim);
  }

  /**
   * The sum of squared distances from the mean, over {@code max(0, count - correction)}. A
   * correction of zero gives the variance of a population. A large mean costs no precision.
   */
  default Tensor variance(int[] dims, double correction, boolean keepDim) {
    return wideVariance("variance", dims, correction, keepDim).to(self().dtype());
  }

  default Tensor std() {
    return std(new int[0], false);
  }

  default Tensor std(int dim) {
    return std(dim, false);
  }

  default Tensor std(int dim, boolean keepDim) {
    return std(new int[] {dim}, keepDim);
  }

  /** With a correction of one, as for a sample. */
  default Tensor std(int[] dims, boolean keepDim) {
    return std(dims, 1, keepDim);
  }

  default Tensor std(int dim, double correction, boolean keepDim) {
    return std(new int[] {dim}, correction, keepDim);
  }

  /** The square root of the variance. Where it is zero, so is its gradient. */
  default Tensor std(int[] dims, double correction, boolean keepDim) {
    Tensor variance = wideVariance("std", dims, correction, keepDim);
    return Normalization.flatAtZero(variance, variance.eq(0), Tensor::sqrt).to(self().dtype());
  }

  private Tensor wideVariance(String operation, int[] dims, double correction, boolean keepDim) {
    Tensor x = self();
    Promotion.requireFloating(operation, x);
    long count = Axes.of(operation, x, dims, keepDim).count();
    return Normalization.centered(x.to(Promotion.accumulated(x.dtype())), dims)
        .square()
        .sum(dims, keepDim)
        .div(Math.max(0, count - correction));
  }

  default Tensor logsumexp() {
    return logsumexp(new int[0], false);
  }

  default Tensor logsumexp(int dim) {
    return logsumexp(dim, false);
  }

  default Tensor logsumexp(int dim, boolean keepDim) {
    return logsumexp(new int[] {dim}, keepDim);
  }

  /**
   * {@code log(sum(exp(x)))} without overflow. It is minus infinity where every element is, or
   * where there is none. Integers give F32.
   */
  default Tensor logsumexp(int[] dims, boolean keepDim) {
    Axes axes = Axes.of("logsumexp", self(), dims, keepDim);
    DType dtype = Promotion.floating(self().dtype());
    Tensor x = self().to(Promotion.accumulated(dtype));
    Tensor zero = Kernels.factory(x).zeros();
    Tensor largest = axes.count() == 0 ? zero : x.detach().amax(dims, true);
    // Taking an infinity from itself would give NaN.
    Tensor shift = largest.where(largest.isFinite(), zero);
    return x.sub(shift)
        .exp()
        .sum(dims, true)
        .log()
        .add(shift)
        .reshape(axes.resultShape())
        .to(dtype);
  }

  default Tensor all() {
    return all(new int[0], false);
  }

  default Tensor all(int dim) {
    return all(dim, false);
  }

  default Tensor all(int dim, boolean keepDim) {
    return all(new int[] {dim}, keepDim);
  }

  /** Whether no element is zero, which holds of no elements. BOOL, except that U8 gives U8. */
  default Tensor all(int[] dims, boolean keepDim) {
    Axes axes = Axes.of("all", self(), dims, keepDim);
    return truth(axes.reduce(Reduce.SUM, self().eq(0), DType.I64).eq(0));
  }

  default Tensor any() {
    return any(new int[0], false);
  }

  default Tensor any(int dim) {
    return any(dim, false);
  }

  default Tensor any(int dim, boolean keepDim) {
    return any(new int[] {dim}, keepDim);
  }

  /** Whether some element is not zero. BOOL, except that U8 gives U8. */
  default Tensor any(int[] dims, boolean keepDim) {
    Axes axes = Axes.of("any", self(), dims, keepDim);
    return truth(axes.reduce(Reduce.SUM, self().ne(0), DType.I64).ne(0));
  }

  private Tensor truth(Tensor mask) {
    return self().dtype() == DType.U8 ? mask.to(DType.U8) : mask;
  }

  /** Running sums along a dimension. Integers and booleans give I64. */
  default Tensor cumsum(int dim) {
    return Scans.sums(self(), Shapes.axisOrScalar("cumsum", self(), dim), false);
  }

  /** Running products. Integers and booleans give I64. The gradient holds at zeros. */
  default Tensor cumprod(int dim) {
    return Scans.products(self(), Shapes.axisOrScalar("cumprod", self(), dim));
  }
}
