package kindling.tensor;

import java.util.List;
import kindling.DType;
import kindling.backend.Strided;

/** Running sums and products, and the gradients of products, which must not divide by a zero. */
final class Scans {
  private Scans() {}

  /** Runs the kernel, from the far end if {@code backward}, and records nothing. */
  private static Tensor scan(boolean multiply, Tensor x, int axis, boolean backward) {
    Strided out =
        x.data.backend().allocate(x.dtype().isFloatingPoint() ? x.dtype() : DType.I64, x.shape());
    out.backend().orders().scan(multiply, rows(x.data, axis, backward), rows(out, axis, backward));
    return new Tensor(out);
  }

  private static Strided rows(Strided x, int axis, boolean backward) {
    Strided rows = Axes.rows(x, axis);
    return backward ? rows.slice(rows.rank() - 1, rows.size(-1) - 1, rows.size(-1), -1) : rows;
  }

  static Tensor sums(Tensor x, int axis, boolean backward) {
    return Tape.record(
        "cumsum", scan(false, x, axis, backward), x, grad -> sums(grad, axis, !backward));
  }

  static Tensor products(Tensor x, int axis) {
    return Tape.record(
        "cumprod", scan(true, x, axis, false), x, grad -> productsGradient(grad, x, axis), x);
  }

  /** For each element, the product of the others on the last axis, which is not empty. */
  static Tensor productOfOthers(Tensor x) {
    int last = x.dim() - 1;
    // In f32 the product on one side of a zero overflows easily, and zero times infinity is NaN.
    Tensor wide = x.to(DType.F64);
    return productBefore(wide, last)
        .mul(productBefore(wide.flip(last), last).flip(last))
        .to(x.dtype());
  }

  private static Tensor productBefore(Tensor x, int axis) {
    Tensor one = Kernels.factory(x).ones(Shapes.with(x.shape(), axis, 1));
    return products(Tensor.cat(List.of(one, x.narrow(axis, 0, x.size(axis) - 1)), axis), axis);
  }

  private static Tensor productsGradient(Tensor grad, Tensor x, int axis) {
    if (x.dim() == 0 || x.size(axis) <= 1) {
      return grad;
    }
    Tensor wide = x.to(Promotion.accumulated(x.dtype()));
    return Tape.isRecording()
        ? byDoubling(grad.to(wide.dtype()), wide, axis)
        : byDivision(grad, wide, axis);
  }

  /**
   * Divides each element out of the products that hold it. The first zero is replaced by one
   * instead, and whatever follows it has no effect. The cases hide second derivatives at zeros.
   */
  private static Tensor byDivision(Tensor grad, Tensor x, int axis) {
    TensorFactory like = Kernels.factory(x);
    Tensor isZero = x.eq(0);
    Tensor zerosSoFar = sums(isZero, axis, false);
    Tensor isFirstZero = zerosSoFar.mul(isZero).eq(1);
    Tensor factors = like.ones().where(isFirstZero, x);
    Tensor terms = products(factors, axis).mul(grad);
    Tensor isBefore = zerosSoFar.eq(0);
    Tensor before = sums(terms.where(isBefore, like.zeros()), axis, true).div(factors);
    return before.where(isBefore, sums(terms, axis, true).where(isFirstZero, like.zeros()));
  }

  /**
   * Solves {@code s[i] = grad[i] + x[i + 1] * s[i + 1]} over spans that double. It only adds and
   * multiplies, so derivatives of any order hold at zeros.
   */
  private static Tensor byDoubling(Tensor grad, Tensor x, int axis) {
    Tensor sums = grad;
    Tensor factors = ahead(x, axis, 1);
    for (long span = 1; span < x.size(axis); span *= 2) {
      sums = sums.add(factors.mul(ahead(sums, axis, span)));
      factors = factors.mul(ahead(factors, axis, span));
    }
    return productBefore(x, axis).mul(sums);
  }

  /** The element {@code span} further on, or zero past the end. */
  private static Tensor ahead(Tensor x, int axis, long span) {
    long kept = x.size(axis) - span;
    return Joins.amongZeros(
        "cumprod", x.narrow(axis, span, kept), x.shape(), whole -> whole.slice(axis, 0, kept, 1));
  }
}
