package kindling.tensor;

import kindling.DType;
import kindling.backend.Scalar;
import kindling.backend.Strided;

/** Choosing elements by a BOOL mask. */
final class Masks {
  private static final Scalar ZERO = Scalar.of(0);

  private Masks() {}

  /** Checks a mask, and gives the shape to which it and {@code x} broadcast. */
  static long[] commonShape(String operation, Tensor x, Tensor mask) {
    Promotion.requireBool(operation, mask);
    Kernels.backend(operation, x, mask);
    return Shapes.broadcast(operation, x.shape(), mask.shape());
  }

  /** {@code x} as {@code dtype}, with the value in each place where the mask is {@code when}. */
  static Tensor fill(
      String operation, Tensor x, DType dtype, Tensor mask, boolean when, Scalar value) {
    Tensor out = filled(operation, x, dtype, mask, when, value);
    return Tape.record(operation, out, x, grad -> zeroed(operation, grad, mask, when), mask);
  }

  private static Tensor filled(
      String operation, Tensor x, DType dtype, Tensor mask, boolean when, Scalar value) {
    long[] shape = commonShape(operation, x, mask);
    Scalar filler = Ranges.require(operation, x.shape(), value, dtype);
    Strided kept = Kernels.cast(x, dtype).expand(shape);
    Strided out = kept.backend().allocate(dtype, shape);
    out.backend().where(mask.data.expand(shape), when ? filler : kept, when ? kept : filler, out);
    return new Tensor(out);
  }

  static Tensor zeroed(String operation, Tensor x, Tensor mask, boolean when) {
    return fill(operation, x, x.dtype(), mask, when, ZERO);
  }

  /** The I64 row-major positions at which a mask is true. */
  static Tensor positions(Tensor mask) {
    return mask.flatten().nonzero().squeeze(1);
  }

  static Tensor triangle(String operation, Tensor x, long diagonal, boolean upper) {
    if (x.dim() < 2) {
      throw Shapes.error(operation, x, "needs at least two dimensions");
    }
    long rows = x.size(-2);
    long columns = x.size(-1);
    // One flag for each diagonal, from number -rows up, which strides spread over the matrix.
    Strided flags = new TensorFactory(x.data.backend(), DType.BOOL).ones(rows + columns + 1).data;
    long below = rows + Math.max(-rows, Math.min(columns, diagonal)) + (upper ? 0 : 1);
    flags.backend().fill(ZERO, flags.slice(0, 0, below, 1));
    Tensor above = new Tensor(flags.with(new long[] {rows, columns}, new long[] {-1, 1}, rows));
    Tensor out = filled(operation, x, x.dtype(), above, !upper, ZERO);
    return Tape.record(operation, out, x, grad -> triangle(operation, grad, diagonal, upper));
  }
}
