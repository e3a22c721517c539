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
    Scalar filler = storable(operation, x, dtype, value);
    Strided kept = Kernels.cast(x, dtype).expand(shape);
    Strided out = kept.backend().allocate(dtype, shape);
    out.backend().where(mask.data.expand(shape), when ? filler : kept, when ? kept : filler, out);
    return new Tensor(out);
  }

  static Tensor zeroed(String operation, Tensor x, Tensor mask, boolean when) {
    return fill(operation, x, x.dtype(), mask, when, ZERO);
  }

  /** The value as a tensor of this dtype holds it. As in PyTorch, an overflow is refused. */
  static Scalar storable(String operation, Tensor x, DType dtype, Scalar value) {
    double real = value.real();
    boolean fits =
        switch (dtype) {
          case BOOL, F64 -> true;
          case U8 -> real >= 0 && real <= 0xff;
          case I32 -> real >= Integer.MIN_VALUE && real <= Integer.MAX_VALUE;
          case U32 -> real >= 0 && real <= 0xffffffffL;
          case I64 -> value.dtype() == DType.I64 || (real >= -0x1p63 && real < 0x1p63);
          case F16 -> !Double.isFinite(real) || Math.abs(real) <= 65504;
          case BF16 -> !Double.isFinite(real) || Math.abs(real) <= 0x1.fep127;
          case F32 -> !Double.isFinite(real) || Math.abs(real) <= Float.MAX_VALUE;
        };
    if (!fits) {
      String text =
          value.dtype() == DType.I64 ? Long.toString(value.integer()) : Double.toString(real);
      throw Promotion.error(operation, x, text + " is outside the range of " + dtype);
    }
    return dtype == DType.BOOL ? Scalar.of(real != 0 ? 1 : 0) : value;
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
