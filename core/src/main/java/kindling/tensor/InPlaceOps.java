package kindling.tensor;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import kindling.DType;
import kindling.KindlingException;
import kindling.backend.Binary;
import kindling.backend.Scalar;
import kindling.backend.Strided;

/**
 * Writes to a tensor's memory, and so to every view of it. Each returns the tensor.
 *
 * <p>These are not differentiated: where the tensor or the source requires a gradient, call them
 * inside {@link Autograd#noGrad}. A later backward pass that needed the old values throws.
 */
public sealed interface InPlaceOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  /** PyTorch's {@code fill_}. */
  @CanIgnoreReturnValue
  default Tensor fillInPlace(double value) {
    return filled(Scalar.of(value));
  }

  @CanIgnoreReturnValue
  default Tensor fillInPlace(long value) {
    return filled(Scalar.of(value));
  }

  private Tensor filled(Scalar value) {
    Strided target = target("fillInPlace");
    target
        .backend()
        .fill(Ranges.require("fillInPlace", self().shape(), value, target.dtype()), target);
    return written();
  }

  /** Assigns a source, broadcast and cast to fit: PyTorch's {@code copy_}. The two may overlap. */
  @CanIgnoreReturnValue
  default Tensor copyInPlace(Tensor source) {
    Strided target = target("copyInPlace");
    target.backend().copy(source("copyInPlace", source, target.dtype()), target);
    return written();
  }

  /** PyTorch's {@code add_}. The two may overlap. */
  @CanIgnoreReturnValue
  default Tensor addInPlace(Tensor other) {
    Strided target = target("addInPlace");
    DType dtype = storable("addInPlace", Promotion.of(self(), other));
    Strided source = source("addInPlace", other, dtype);
    if (dtype == target.dtype()) {
      target.backend().map(Binary.ADD, target, source, target);
    } else {
      target.backend().copy(Kernels.map("addInPlace", Binary.ADD, self(), other).data, target);
    }
    return written();
  }

  @CanIgnoreReturnValue
  default Tensor addInPlace(double other) {
    return shifted(Scalar.of(other));
  }

  @CanIgnoreReturnValue
  default Tensor addInPlace(long other) {
    return shifted(Scalar.of(other));
  }

  private Tensor shifted(Scalar other) {
    Strided target = target("addInPlace");
    storable("addInPlace", Promotion.of(self(), other));
    target.backend().map(Binary.ADD, target, other, target);
    return written();
  }

  private DType storable(String operation, DType result) {
    if (Promotion.kind(result) > Promotion.kind(self().dtype())) {
      throw Promotion.error(operation, self(), "cannot hold a result of " + result);
    }
    return result;
  }

  private Strided target(String operation) {
    Tensor x = self();
    refuseRecorded(operation, x);
    if (Overlap.withItself(x.layout())) {
      throw Shapes.error(
          operation, x, "several elements of this view may share memory; write to a copy()");
    }
    return x.data;
  }

  /** The source in the target's shape, copied first where writing could change it. */
  private Strided source(String operation, Tensor source, DType dtype) {
    Tensor x = self();
    Kernels.backend(operation, x, source);
    refuseRecorded(operation, source);
    Shapes.requireExpandable(operation, source, x.shape());
    boolean aliased = source.sharesMemory(x) && !source.layout().equals(x.layout());
    return (aliased ? Kernels.copy(source.data, dtype) : Kernels.cast(source, dtype))
        .expand(x.shape());
  }

  private Tensor written() {
    self().data.storage().markWritten();
    return self();
  }

  private static void refuseRecorded(String operation, Tensor x) {
    if (x.requiresGrad() && Tape.isRecording()) {
      throw new KindlingException(
          operation
              + ": "
              + Shapes.text(x)
              + " requires a gradient, and in-place operations are not differentiated; call it inside Autograd.noGrad, or use the operation that returns a new tensor");
    }
  }
}
