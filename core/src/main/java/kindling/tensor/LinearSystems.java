package kindling.tensor;

import static kindling.tensor.HostMatrices.at;
import static kindling.tensor.Tape.edge;
import static kindling.tensor.Tape.record;

import java.util.Arrays;
import java.util.List;
import java.util.function.BinaryOperator;
import kindling.DType;
import kindling.tensor.internal.Precision;
import kindling.tensor.internal.SharedGradient;
import kindling.tensor.internal.linalg.PivotedLu;
import kindling.tensor.internal.linalg.PseudoInverse;
import kindling.tensor.internal.linalg.Solver;

/** A batch of factored matrices. Solutions and their gradients all use the one factorization. */
final class LinearSystems {
  private final String operation;
  private final Tensor matrices;

  /** One for each matrix, or none if the matrices are empty. */
  private final List<? extends Solver> solvers;

  private final boolean leastSquares;

  private LinearSystems(
      String operation, Tensor matrices, List<? extends Solver> solvers, boolean leastSquares) {
    this.operation = operation;
    this.matrices = matrices;
    this.solvers = solvers;
    this.leastSquares = leastSquares;
  }

  static Tensor solve(Tensor a, Tensor b) {
    DType computed = Promotion.accumulated(DType.promote(a.dtype(), b.dtype()));
    return withColumns(
        "solve", a, b, computed, (x, y) -> invertible("solve", x).solution(false, y));
  }

  static Tensor inverse(Tensor a) {
    return invertible("inverse", a.to(Promotion.accumulated(a.dtype())))
        .inverse(false)
        .to(a.dtype());
  }

  static Slogdet slogdet(Tensor input) {
    Tensor a = input.to(Promotion.accumulated(input.dtype()));
    List<PivotedLu> factored = HostMatrices.map("slogdet", a, PivotedLu::new);
    long[] shape = HostMatrices.shape(HostMatrices.batch(a), 1, 1);
    Tensor sign = Kernels.factory(a).ones(shape);
    Tensor log = Kernels.factory(a).zeros(shape);
    for (int i = 0; i < factored.size(); i++) {
      factored.get(i).writeDeterminant(at(sign, i), at(log, i));
    }
    LinearSystems systems = new LinearSystems("slogdet", a, factored, false);
    record("slogdet", log, a, grad -> systems.inverse(true).mul(grad), a);
    return new Slogdet(
        sign.squeeze(-1).squeeze(-1).to(input.dtype()),
        log.squeeze(-1).squeeze(-1).to(input.dtype()));
  }

  static Tensor lstsq(Tensor a, Tensor b, double rcond) {
    return withColumns(
        "lstsq",
        a,
        b,
        DType.F64,
        (x, y) -> {
          List<PseudoInverse> factored =
              HostMatrices.map("lstsq", x, one -> new PseudoInverse(one, rcond));
          return new LinearSystems("lstsq", x, factored, true).solution(false, y);
        });
  }

  /**
   * The larger of the errors that the arithmetic in f64 and the rounding of the input can cause.
   */
  static double defaultRcond(Tensor a) {
    long m = a.size(-2);
    long n = a.size(-1);
    double rounding =
        a.dtype() == DType.F64 ? 0 : Math.ulp(1f) * Math.sqrt((double) Math.min(m, n));
    return Math.max(Math.ulp(1.0) * Math.max(m, n), rounding);
  }

  private static LinearSystems invertible(String operation, Tensor a) {
    List<PivotedLu> factored = HostMatrices.map(operation, a, PivotedLu::new);
    HostMatrices.forEach(operation, a, i -> factored.get(i).requireInvertible());
    return new LinearSystems(operation, a, factored, false);
  }

  /** Checks {@code b}, and solves with both operands in a dtype and with vectors as columns. */
  private static Tensor withColumns(
      String operation, Tensor a, Tensor b, DType computed, BinaryOperator<Tensor> solve) {
    Kernels.backend(operation, a, b);
    Promotion.requireFloating(operation, b);
    boolean vectors =
        b.dim() == 1 || Arrays.equals(b.shape(), Shapes.without(a.shape(), a.dim() - 1));
    Tensor columns = vectors ? b.unsqueeze(-1) : b;
    if (columns.dim() < 2
        || columns.size(-2) != a.size(-2)
        || Shapes.broadcastOrNull(HostMatrices.batch(a), HostMatrices.batch(columns)) == null) {
      throw Shapes.error(
          operation,
          a,
          b,
          "matrices [..., m, n] need vectors [m] or [..., m], or matrices [..., m, k] with batches that broadcast");
    }
    Tensor x = solve.apply(a.to(computed), columns.to(computed));
    return (vectors ? x.squeeze(-1) : x).to(DType.promote(a.dtype(), b.dtype()));
  }

  private Tensor inverse(boolean transposed) {
    return solution(transposed, Kernels.factory(matrices).eye(matrices.size(-1)));
  }

  /** Solves with the matrices or their transposes, and records the gradient. */
  private Tensor solution(boolean transposed, Tensor b) {
    Tensor a = transposed ? t(matrices) : matrices;
    long[] own = HostMatrices.batch(a);
    long[] batch = Shapes.broadcast(operation, own, HostMatrices.batch(b));
    Tensor x = Kernels.factory(a).zeros(HostMatrices.shape(batch, a.size(-1), b.size(-1)));
    if (x.numel() > 0 && !solvers.isEmpty()) {
      int[] which = Tensor.arange(solvers.size()).reshape(own).expand(batch).toIntArray();
      Tensor sides = b.detach().expand(HostMatrices.shape(batch, b.size(-2), b.size(-1)));
      for (int i = 0; i < which.length; i++) {
        solvers.get(which[i]).solve(transposed, at(sides, i), at(x, i));
      }
    }
    SharedGradient<Tensor> byB = new SharedGradient<>(grad -> solution(!transposed, grad));
    return record(
        operation,
        x,
        edge(b, byB::apply, a),
        edge(
            a,
            grad -> Precision.full(() -> byMatrix(transposed, b, x, grad, byB.apply(grad))),
            leastSquares ? new Tensor[] {a, b, x} : new Tensor[] {a, x}));
  }

  /** For least squares, this is the gradient among matrices of the same rank. */
  private Tensor byMatrix(boolean transposed, Tensor b, Tensor x, Tensor grad, Tensor byB) {
    Tensor ofSquare = byB.matmul(t(x)).neg();
    if (!leastSquares) {
      return ofSquare;
    }
    Tensor a = transposed ? t(matrices) : matrices;
    Tensor ofResidual = b.sub(a.matmul(x)).matmul(t(solution(transposed, byB)));
    Tensor ofNullSpace = solution(!transposed, x).matmul(t(grad.sub(t(a).matmul(byB))));
    return ofSquare.add(ofResidual).add(ofNullSpace);
  }

  private static Tensor t(Tensor x) {
    return x.transpose(-1, -2);
  }
}
