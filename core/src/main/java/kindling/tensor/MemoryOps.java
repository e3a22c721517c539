package kindling.tensor;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import kindling.Layout;
import kindling.backend.Strided;

/** Where a tensor's elements lie, and whether another's lie there too. */
public sealed interface MemoryOps permits Tensor {
  private Strided data() {
    return ((Tensor) this).data;
  }

  /** The shape, strides and offset together. */
  default Layout layout() {
    return data().layout();
  }

  /**
   * The distance in elements between neighbours along each dimension; it may be zero or negative.
   */
  default long[] stride() {
    return layout().strides();
  }

  default long stride(int dim) {
    return layout().stride(dim);
  }

  /** Where in its storage the first element is. */
  default long storageOffset() {
    return layout().offset();
  }

  /** Whether the elements follow one another in row-major order, with no gaps. */
  default boolean isContiguous() {
    return layout().isContiguous();
  }

  /** The size of the elements. A view's storage may be larger, or smaller. */
  default long nbytes() {
    return Math.multiplyExact(data().count(), data().dtype().bytes());
  }

  /**
   * Whether this tensor was made from another's storage, without a copy. That other may have been
   * an intermediate result, so ask {@link #sharesMemory} about a tensor that you hold.
   */
  default boolean isView() {
    return ((Tensor) this).view;
  }

  /** Whether the two use one storage, even if different parts of it. */
  default boolean sharesMemory(Tensor other) {
    return data().storage().sharesBuffer(other.data.storage());
  }

  /**
   * Whether some element is in both. It is exact: a tensor's even and odd positions do not overlap.
   */
  default boolean overlaps(Tensor other) {
    return sharesMemory(other) && Overlap.between(layout(), other.layout());
  }

  /**
   * Lets this tensor outlive the training step, scoring step or {@link MemoryScope} that made it. A
   * layer or loss that stores a tensor calls this; without it, a later use throws. Elsewhere it has
   * no effect.
   */
  @CanIgnoreReturnValue
  default Tensor keep() {
    data().storage().keep();
    return (Tensor) this;
  }
}
