package kindling.tensor;

import static kindling.tensor.HostMatrices.allocate;
import static kindling.tensor.HostMatrices.at;
import static kindling.tensor.Tape.record;

import java.util.List;
import java.util.function.UnaryOperator;
import kindling.DType;
import kindling.tensor.internal.Precision;
import kindling.tensor.internal.linalg.HouseholderQr;
import kindling.tensor.internal.linalg.SingularValues;
import kindling.tensor.internal.linalg.SymmetricEigen;

/** Runs QR, SVD and the symmetric eigendecomposition over a batch, and records their gradients. */
final class Decompositions {
  private Decompositions() {}

  static Qr qr(Tensor input) {
    DType dtype = input.dtype();
    Tensor a = input.to(Promotion.accumulated(dtype));
    long k = Math.min(a.size(-2), a.size(-1));
    List<HouseholderQr> factored = HostMatrices.map("qr", a, HouseholderQr::new);
    Tensor r = allocate(a, k, a.size(-1));
    for (int i = 0; i < factored.size(); i++) {
      factored.get(i).writeR(at(r, i));
    }
    long rows = a.size(-2);
    if (!needsGradient(a)) {
      // Kept, since the first call of q() may come from a step that ends before the last call.
      return new Qr(() -> formQ(factored, r, rows).to(dtype).keep(), r.to(dtype));
    }
    Tensor q = formQ(factored, r, rows);
    link("qr", q, a, grad -> DecompositionGradients.throughQ(q, r, grad), q, r);
    link("qr", r, a, grad -> DecompositionGradients.throughR(q, r, grad), q, r);
    Tensor rounded = q.to(dtype);
    return new Qr(() -> rounded, r.to(dtype));
  }

  private static Tensor formQ(List<HouseholderQr> factored, Tensor r, long rows) {
    Tensor q = allocate(r, rows, r.size(-2));
    for (int i = 0; i < factored.size(); i++) {
      factored.get(i).writeQ(at(q, i));
    }
    return q;
  }

  static Svd svd(Tensor input, long k) {
    Tensor a = input.to(DType.F64);
    // The gradient of the first vectors depends on all the others.
    long count = needsGradient(a) ? Math.min(a.size(-2), a.size(-1)) : k;
    Tensor u = allocate(a, a.size(-2), count);
    Tensor s = allocate(a, 1, count);
    Tensor vh = allocate(a, count, a.size(-1));
    HostMatrices.forEach(
        "svd",
        a,
        i -> SingularValues.of(at(a, i), (int) count).write(at(u, i), at(s, i), at(vh, i)));
    link("svd", u, a, grad -> DecompositionGradients.throughU(u, s, vh, grad), u, s, vh);
    link("svd", s, a, grad -> u.mul(grad).matmul(vh), u, vh);
    link("svd", vh, a, grad -> DecompositionGradients.throughVh(u, s, vh, grad), u, s, vh);
    DType dtype = input.dtype();
    return new Svd(
        u.narrow(-1, 0, k).to(dtype),
        s.squeeze(-2).narrow(-1, 0, k).to(dtype),
        vh.narrow(-2, 0, k).to(dtype));
  }

  static Eigh eigh(Tensor input) {
    Tensor a = input.to(DType.F64);
    Tensor values = allocate(a, 1, a.size(-1));
    Tensor vectors = allocate(a, a.size(-1), a.size(-1));
    HostMatrices.forEach(
        "eigh", a, i -> SymmetricEigen.decompose(at(a, i), at(values, i), at(vectors, i)));
    link("eigh", values, a, grad -> vectors.mul(grad).matmul(vectors.transpose(-1, -2)), vectors);
    link(
        "eigh",
        vectors,
        a,
        grad -> DecompositionGradients.throughEigenvectors(values, vectors, grad),
        values,
        vectors);
    return new Eigh(values.squeeze(-2).to(input.dtype()), vectors.to(input.dtype()));
  }

  private static boolean needsGradient(Tensor a) {
    return a.requiresGrad() && Tape.isRecording();
  }

  /** Records one factor's share of the gradient. The backward pass adds the shares. */
  private static void link(
      String operation, Tensor factor, Tensor a, UnaryOperator<Tensor> gradient, Tensor... saved) {
    record(operation, factor, a, grad -> Precision.full(() -> gradient.apply(grad)), saved);
  }
}
