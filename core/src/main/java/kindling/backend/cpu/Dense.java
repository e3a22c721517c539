package kindling.backend.cpu;

import kindling.DType;
import kindling.backend.Strided;

/** Row-major elements in an array of type {@code A}. Closing gives back what was allocated. */
final class Dense<A> implements AutoCloseable {
  final Strided view;
  final A values;
  final int at;
  private final boolean owned;

  @SuppressWarnings("unchecked") // Callers name the array type of the dtype.
  private Dense(Strided view, boolean owned) {
    this.view = view;
    this.values = (A) CpuStorage.array(view);
    this.at = (int) view.layout().offset();
    this.owned = owned;
  }

  /** The view itself if it is dense, and otherwise a copy. */
  static <A> Dense<A> of(Strided x) {
    if (x.layout().isContiguous()) {
      return new Dense<>(x, false);
    }
    Dense<A> copy = allocate(x.dtype(), x.layout().shape());
    CpuBackend.INSTANCE.copy(x, copy.view);
    return copy;
  }

  static <A> Dense<A> allocate(DType dtype, long... shape) {
    return new Dense<>(CpuBackend.INSTANCE.allocate(dtype, shape), true);
  }

  @Override
  public void close() {
    if (owned) {
      view.storage().release();
    }
  }
}
