package kindling.backend;

import org.jspecify.annotations.Nullable;

/** A matrix that is the right operand of many products, and is prepared for them once. */
public interface RepeatedFactor extends AutoCloseable {
  /** As {@link Backend#gemm} of two matrices. The output overlaps no operand. */
  void multiply(Strided a, @Nullable Strided addend, Strided out);

  @Override
  default void close() {}

  static RepeatedFactor of(Strided b) {
    Backend backend = b.backend();
    RepeatedFactor packed = backend.fused().pack(b);
    if (packed != null) {
      return packed;
    }
    // Dense rows are the quickest to read.
    Strided dense = b.layout().isContiguous() ? b : backend.allocate(b.dtype(), b.layout().shape());
    if (!b.layout().isContiguous()) {
      backend.copy(b, dense);
    }
    return (a, addend, out) -> backend.gemm(a, dense, addend, out);
  }
}
