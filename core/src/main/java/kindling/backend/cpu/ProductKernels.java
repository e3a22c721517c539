package kindling.backend.cpu;

import kindling.Layout;
import kindling.backend.Strided;
import kindling.backend.cpu.gemm.Gemm;
import kindling.backend.cpu.gemm.Matrix;
import kindling.backend.cpu.threads.Threads;
import kindling.internal.OutOfLine;
import org.jspecify.annotations.Nullable;

/** Batches of matrix products, in any dtype, on top of {@link Gemm}. */
final class ProductKernels {
  /**
   * Below this many multiply-adds, threads do better with a product each than with a part of one.
   */
  private static final long SMALL_PRODUCT = 1 << 22;

  private ProductKernels() {}

  static <A> void gemm(
      Domain<A> domain, Strided a, Strided b, @Nullable Strided addend, Strided out) {
    if (out.count() == 0) {
      return;
    }
    if (out.dtype() != domain.dtype()) {
      Strided wide = CpuBackend.INSTANCE.allocate(domain.dtype(), out.layout().shape());
      gemm(
          domain,
          widened(domain, a),
          widened(domain, b),
          addend == null ? null : widened(domain, addend),
          wide);
      MapKernels.copy(wide, out);
      wide.storage().release();
      return;
    }
    if (out.rank() == 2 && addend == null && PackedFactor.isKept(b)) {
      OutOfLine.run(
          () -> {
            try (PackedFactor factor = PackedFactor.of(b)) {
              factor.multiply(a, null, out);
            }
          });
      return;
    }
    int m = (int) out.size(-2);
    int n = (int) out.size(-1);
    int k = ReduceKernels.rowLength(a);
    long products = out.count(0, out.rank() - 2);
    double work = Math.max(1, (double) m * n * k);
    long grain = work < SMALL_PRODUCT ? (long) Math.ceil(SMALL_PRODUCT / 4.0 / work) : products;
    Threads.forRanges(
        products,
        grain,
        (start, end) -> {
          for (long i = start; i < end; i++) {
            Matrix<A> c = matrix(out, i);
            domain
                .gemm()
                .multiply(
                    m,
                    n,
                    k,
                    matrix(a, i),
                    matrix(b, i),
                    addend == null ? null : matrix(addend, i),
                    new Matrix<>(c.values(), c.offset(), c.rowStride(), 1));
          }
        });
  }

  /** A copy in the domain's own dtype, in which a broadcast axis stays broadcast. */
  private static Strided widened(Domain<?> domain, Strided x) {
    Strided distinct = x;
    for (int axis = 0; axis < x.rank(); axis++) {
      if (x.layout().stride(axis) == 0 && x.size(axis) > 1) {
        distinct = distinct.slice(axis, 0, 1, 1);
      }
    }
    Strided wide = CpuBackend.INSTANCE.allocate(domain.dtype(), distinct.layout().shape());
    MapKernels.copy(distinct, wide);
    return wide.expand(x.layout().shape());
  }

  @SuppressWarnings("unchecked") // The dtype is the domain's own.
  static <A> Matrix<A> matrix(Strided x, long product) {
    Layout layout = x.layout();
    long offset = layout.offset();
    long rest = product;
    for (int axis = x.rank() - 3; axis >= 0; axis--) {
      offset += rest % layout.size(axis) * layout.stride(axis);
      rest /= layout.size(axis);
    }
    return new Matrix<>(
        (A) CpuStorage.array(x), (int) offset, (int) layout.stride(-2), (int) layout.stride(-1));
  }
}
