package kindling.backend.cpu;

import kindling.DType;
import kindling.Layout;
import kindling.backend.Strided;
import kindling.internal.OutOfLine;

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

  /** Working space from the pool, whether or not a scope is open. */
  static <A> Dense<A> allocate(DType dtype, long... shape) {
    Layout layout = Layout.of(shape);
    return new Dense<>(
        new Strided(OutOfLine.get(() -> CpuStorage.allocate(dtype, layout.count(), true)), layout),
        true);
  }

  @Override
  public void close() {
    if (owned) {
      view.storage().release();
    }
  }
}
