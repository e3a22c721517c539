package kindling.tensor;

import java.util.List;

/**
 * The gradient by a matrix, from the gradient by one of its factors. Singular values and
 * eigenvalues come as rows, {@code [..., 1, k]}.
 */
final class DecompositionGradients {
  private DecompositionGradients() {}

  static Tensor throughQ(Tensor q, Tensor r, Tensor grad) {
    Tensor inside = t(q).matmul(grad);
    Tensor turned = q.matmul(skew(inside).tril());
    return overTriangle(isTall(q) ? turned.add(grad.sub(q.matmul(inside))) : turned, r);
  }

  static Tensor throughR(Tensor q, Tensor r, Tensor grad) {
    Tensor upper = grad.triu();
    return q.matmul(upper.sub(overTriangle(skew(upper.matmul(t(r))).tril(), r)));
  }

  /** {@code x} times the inverse transpose of R's leading square, padded to the width of R. */
  private static Tensor overTriangle(Tensor x, Tensor r) {
    long k = r.size(-2);
    Tensor solved = t(r.narrow(-1, 0, k).solveTriangular(t(x), true));
    if (k == r.size(-1)) {
      return solved;
    }
    Tensor zeros = Kernels.factory(x).zeros(Shapes.with(x.shape(), x.dim() - 1, r.size(-1) - k));
    return Tensor.cat(List.of(solved, zeros), -1);
  }

  static Tensor throughU(Tensor u, Tensor s, Tensor vh, Tensor grad) {
    Tensor inside = t(u).matmul(grad);
    Tensor turned = u.matmul(quotient(skew(inside), s.sub(t(s))).mul(quotient(s, s.add(t(s)))));
    return (isTall(u) ? turned.add(quotient(grad.sub(u.matmul(inside)), s)) : turned).matmul(vh);
  }

  static Tensor throughVh(Tensor u, Tensor s, Tensor vh, Tensor grad) {
    return t(throughU(t(vh), s, t(u), t(grad)));
  }

  static Tensor throughEigenvectors(Tensor values, Tensor vectors, Tensor grad) {
    Tensor turned = quotient(skew(t(vectors).matmul(grad)), values.sub(t(values))).mul(0.5);
    return vectors.matmul(turned).matmul(t(vectors));
  }

  /**
   * Takes zero over zero as zero. That covers the diagonal, and equal or zero values whose vectors
   * the result does not depend on.
   */
  private static Tensor quotient(Tensor x, Tensor divisor) {
    return x.div(divisor.where(divisor.ne(0).logicalOr(x.ne(0)), 1));
  }

  private static boolean isTall(Tensor x) {
    return x.size(-2) > x.size(-1);
  }

  private static Tensor skew(Tensor x) {
    return x.sub(t(x));
  }

  private static Tensor t(Tensor x) {
    return x.transpose(-1, -2);
  }
}
