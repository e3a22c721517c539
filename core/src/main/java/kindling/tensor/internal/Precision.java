package kindling.tensor.internal;

import java.util.function.Supplier;
import kindling.DType;
import kindling.backend.Strided;
import kindling.internal.OutOfLine;
import kindling.tensor.Tensor;

/**
 * Mixed precision. Where it is on, matrix products and convolutions of F32 tensors round both their
 * factors to BF16, and sum in F32. Their gradients do the same, whenever they are computed.
 */
public final class Precision {
  private static final ThreadLocal<Boolean> MIXED = ThreadLocal.withInitial(() -> false);

  private Precision() {}

  /** Runs work on this thread with mixed precision on or off. */
  public static <T> T mixed(boolean on, Supplier<T> work) {
    boolean before = MIXED.get();
    MIXED.set(on);
    try {
      return OutOfLine.get(work);
    } finally {
      MIXED.set(before);
    }
  }

  /** For an operation that is made of products, and needs all of its digits. */
  public static <T> T full(Supplier<T> work) {
    return mixed(false, work);
  }

  /** Whether a product of this factor rounds. */
  public static boolean rounds(Tensor factor) {
    return factor.dtype() == DType.F32 && MIXED.get();
  }

  /** The values in BF16. A transposed matrix stays so, since copying it across would be slow. */
  public static Strided narrowed(Strided x) {
    int rank = x.rank();
    if (rank >= 2 && x.layout().stride(-2) == 1 && x.layout().stride(-1) != 1) {
      return cast(x.moveLast(rank - 2), DType.BF16).moveLast(rank - 2);
    }
    return cast(x, DType.BF16);
  }

  /** The values rounded to BF16, in F32 again. */
  public static Strided rounded(Strided x) {
    Strided narrow = cast(x, DType.BF16);
    Strided wide = cast(narrow, DType.F32);
    narrow.storage().release();
    return wide;
  }

  private static Strided cast(Strided x, DType dtype) {
    Strided out = x.backend().allocate(dtype, x.layout().shape());
    x.backend().copy(x, out);
    return out;
  }
}
