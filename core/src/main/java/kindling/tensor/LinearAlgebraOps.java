package kindling.tensor;

import static kindling.tensor.Tape.edge;
import static kindling.tensor.Tape.record;

import java.util.function.UnaryOperator;
import kindling.DType;
import kindling.DataException;

/** Linear systems, factorizations and Fourier transforms. Leading dimensions are a batch. */
public sealed interface LinearAlgebraOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  /**
   * The X for which this matrix times X is {@code b}; the batches broadcast. Only the upper or the
   * lower triangle is read. As in PyTorch, a zero on the diagonal gives infinities or NaN.
   */
  default Tensor solveTriangular(Tensor b, boolean upper) {
    Tensor a = self();
    requireSquare("solveTriangular");
    Kernels.backend("solveTriangular", a, b);
    long[] batch =
        b.dim() < 2 || b.size(-2) != a.size(-1)
            ? null
            : Shapes.broadcastOrNull(Shapes.with(a.shape(), a.dim() - 1, 1), b.shape());
    if (batch == null) {
      throw Shapes.error(
          "solveTriangular",
          a,
          b,
          "needs [..., n, n] and [..., n, k], with batches that broadcast");
    }
    DType dtype = DType.promote(a.dtype(), b.dtype());
    Tensor x = new Tensor(Kernels.copy(b.data.expand(batch), Promotion.accumulated(dtype)));
    if (x.numel() > 0) {
      Triangles.solve(a.detach().to(x.dtype()), x, upper);
    }
    Tensor out = x.to(dtype);
    UnaryOperator<Tensor> byB = grad -> a.transpose(-1, -2).solveTriangular(grad, !upper);
    return record(
        "solveTriangular",
        out,
        edge(b, byB, a),
        edge(
            a,
            grad -> {
              Tensor full = byB.apply(grad).matmul(out.transpose(-1, -2)).neg();
              return upper ? full.triu() : full.tril();
            },
            a,
            out));
  }

  /**
   * The lower triangular L for which {@code L Lᵀ} is this symmetric matrix, whose upper triangle is
   * not read.
   */
  default Tensor cholesky() {
    Tensor a = self();
    requireSquare("cholesky");
    Tensor work = new Tensor(Kernels.copy(a.data, Promotion.accumulated(a.dtype())));
    if (work.numel() > 0) {
      Triangles.factor(work);
      Tensor failed = work.diagonal(0, -2, -1).gt(0).logicalNot().flatten();
      if (failed.any().item() != 0) {
        long at = failed.nonzero().toLongArray()[0];
        throw new DataException(
            "cholesky: "
                + Shapes.text(a)
                + ": "
                + (a.dim() > 2 ? "matrix " + at / a.size(-1) : "the matrix")
                + " is not positive definite: its leading minor of order "
                + (at % a.size(-1) + 1)
                + " is not");
      }
    }
    Tensor out = work.tril().to(a.dtype());
    return record(
        "cholesky",
        out,
        a,
        grad -> {
          Tensor upper = out.transpose(-1, -2);
          Tensor lower = upper.matmul(grad).tril();
          Tensor symmetric = lower.add(lower.tril(-1).transpose(-1, -2)).mul(0.5);
          return upper.solveTriangular(
              upper.solveTriangular(symmetric, true).transpose(-1, -2), true);
        },
        out);
  }

  /** With {@code upper}, the transpose of the factor, computed from the upper triangle. */
  default Tensor cholesky(boolean upper) {
    requireSquare("cholesky");
    return upper ? self().transpose(-1, -2).cholesky().transpose(-1, -2) : cholesky();
  }

  /**
   * The reduced QR factorization, by Householder reflections. R's diagonal is not negative, so the
   * factors are unique if the leading columns are independent, which the gradient also needs. On
   * the CPU only.
   */
  default Qr qr() {
    HostMatrices.require("qr", self());
    return Decompositions.qr(self());
  }

  /** The thin singular value decomposition, computed in f64. On the CPU only. */
  default Svd svd() {
    Tensor a = self();
    HostMatrices.require("svd", a);
    return Decompositions.svd(a, Math.min(a.size(-2), a.size(-1)));
  }

  /** The {@code k} largest singular values of {@link #svd()}, with their vectors. */
  default Svd svd(int k) {
    Tensor a = self();
    HostMatrices.require("svd", a);
    long most = Math.min(a.size(-2), a.size(-1));
    if (k < 0 || k > most) {
      throw Shapes.error("svd", a, "k must be from 0 to " + most + ", not " + k);
    }
    return Decompositions.svd(a, k);
  }

  /**
   * The eigenvalues and eigenvectors of this symmetric matrix, whose upper triangle is not read.
   * Computed in f64, on the CPU only.
   */
  default Eigh eigh() {
    requireSquare("eigh");
    HostMatrices.require("eigh", self());
    return Decompositions.eigh(self());
  }

  /**
   * The X for which this matrix times X is {@code b}, by LU with partial pivoting. On the CPU only.
   *
   * @param b a vector, a vector for each matrix, or else matrices whose batch broadcasts
   * @throws DataException if a pivot is zero
   */
  default Tensor solve(Tensor b) {
    requireSquare("solve");
    HostMatrices.require("solve", self());
    return LinearSystems.solve(self(), b);
  }

  /** What {@link #solve} gives for the identity. */
  default Tensor inverse() {
    requireSquare("inverse");
    HostMatrices.require("inverse", self());
    return LinearSystems.inverse(self());
  }

  /** The sign of the determinant, and the logarithm of its magnitude. On the CPU only. */
  default Slogdet slogdet() {
    requireSquare("slogdet");
    HostMatrices.require("slogdet", self());
    return LinearSystems.slogdet(self());
  }

  /**
   * {@link #lstsq(Tensor, double)} with an {@code rcond} of {@code 2⁻⁵² max(m, n)}. Unless this
   * matrix is F64, it is at least {@code 2⁻²³ sqrt(min(m, n))}, which covers rounding to f32.
   */
  default Tensor lstsq(Tensor b) {
    HostMatrices.require("lstsq", self());
    return lstsq(b, LinearSystems.defaultRcond(self()));
  }

  /**
   * The X of the smallest norm among those that bring this matrix times X nearest to {@code b}.
   * Computed in f64, on the CPU only.
   *
   * @param b as for {@link #solve}
   * @param rcond singular values of at most this share of the largest count as zero
   */
  default Tensor lstsq(Tensor b, double rcond) {
    HostMatrices.require("lstsq", self());
    if (rcond < 0 || Double.isNaN(rcond)) {
      throw Shapes.error("lstsq", self(), "rcond must be zero or more, not " + rcond);
    }
    return LinearSystems.lstsq(self(), b, rcond);
  }

  private void requireSquare(String operation) {
    Tensor a = self();
    if (a.dim() < 2 || a.size(-1) != a.size(-2)) {
      throw Shapes.error(operation, a, "needs square matrices");
    }
    Promotion.requireFloating(operation, a);
  }

  /**
   * The discrete Fourier transform of {@code [..., n, 2]}, whose last dimension holds real and
   * imaginary parts.
   */
  default Tensor fft() {
    return fft(-2);
  }

  /** Along any dimension but the last, and of any length. */
  default Tensor fft(int dim) {
    return transformed("fft", dim, -1, false);
  }

  /** The inverse of {@link #fft()}, which divides by the length. */
  default Tensor ifft() {
    return ifft(-2);
  }

  default Tensor ifft(int dim) {
    return transformed("ifft", dim, 1, true);
  }

  private Tensor transformed(String operation, int dim, int sign, boolean divided) {
    Tensor x = self();
    Promotion.requireFloating(operation, x);
    int axis = Shapes.axis(operation, x, dim);
    if (x.size(-1) != 2 || axis == x.dim() - 1 || x.size(axis) == 0) {
      throw Shapes.error(
          operation,
          x,
          "needs real and imaginary parts in a last dimension of 2, and another dimension that is not empty");
    }
    long n = x.size(axis);
    Tensor rows = x.detach().to(Promotion.accumulated(x.dtype())).transpose(axis, -2);
    Tensor result =
        Fourier.transform(rows.reshape(x.numel() / (2 * n), n, 2), sign)
            .reshape(rows.shape())
            .transpose(axis, -2);
    return record(
        operation,
        (divided ? result.div(n) : result).to(x.dtype()),
        x,
        grad -> ((LinearAlgebraOps) grad).transformed(operation, axis, -sign, divided));
  }
}
