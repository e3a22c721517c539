package kindling.backend.cpu;

import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import kindling.DType;

/** Small working arrays that a thread keeps from one kernel to the next. */
final class Scratch {
  /** How many arrays of one domain a kernel may hold at once. */
  static final int SLOTS = 6;

  private static final ThreadLocal<Scratch> OWN = ThreadLocal.withInitial(Scratch::new);

  private final Object[] strips = new Object[3 * SLOTS];

  /** Arrays longer than a strip are held weakly, so that an idle thread keeps none. */
  private final WeakReference<?>[] longer = new WeakReference<?>[3 * SLOTS];

  private Scratch() {}

  @SuppressWarnings("unchecked") // A domain's dtype is stored as A.
  static <A> A array(Domain<A> domain, int slot, int length) {
    DType dtype = domain.dtype();
    int index = (dtype == DType.F32 ? 0 : dtype == DType.F64 ? 1 : 2) * SLOTS + slot;
    Scratch own = OWN.get();
    return (A)
        (length <= Strip.LENGTH ? own.strip(dtype, index) : own.longer(dtype, index, length));
  }

  private Object strip(DType dtype, int index) {
    if (strips[index] == null) {
      strips[index] = CpuStorage.newArray(dtype, Strip.LENGTH);
    }
    return strips[index];
  }

  private Object longer(DType dtype, int index, int length) {
    Object array = longer[index] == null ? null : longer[index].get();
    if (array == null || Array.getLength(array) < length) {
      array = CpuStorage.newArray(dtype, length);
      longer[index] = new WeakReference<>(array);
    }
    return array;
  }
}
