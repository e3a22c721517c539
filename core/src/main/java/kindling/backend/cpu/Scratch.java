package kindling.backend.cpu;

import kindling.DType;

/** Small working arrays that a thread keeps from one kernel to the next. */
final class Scratch {
  /** How many arrays of one domain a kernel may hold at once. */
  static final int SLOTS = 6;

  private static final int LONGEST_KEPT = 1 << 15;
  private static final ThreadLocal<Object[][]> KEPT =
      ThreadLocal.withInitial(() -> new Object[3][SLOTS]);

  private Scratch() {}

  @SuppressWarnings("unchecked") // A domain's dtype is stored as A.
  static <A> A array(Domain<A> domain, int slot, int length) {
    DType dtype = domain.dtype();
    Object[] kept = KEPT.get()[dtype == DType.F32 ? 0 : dtype == DType.F64 ? 1 : 2];
    Object array = kept[slot];
    if (array == null || java.lang.reflect.Array.getLength(array) < length) {
      array = CpuStorage.newArray(dtype, Math.max(length, Strip.LENGTH));
      if (length <= LONGEST_KEPT) {
        kept[slot] = array;
      }
    }
    return (A) array;
  }
}
