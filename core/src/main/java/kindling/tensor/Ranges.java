package kindling.tensor;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import kindling.DType;
import kindling.DTypeException;
import kindling.backend.Scalar;
import kindling.internal.Numbers;

/** The values that each dtype can hold. */
final class Ranges {
  private Ranges() {}

  /**
   * The number as a tensor of this dtype and shape holds it. One that would wrap or overflow is
   * refused.
   */
  @CanIgnoreReturnValue
  static Scalar require(String operation, long[] shape, Scalar value, DType dtype) {
    double x = value.real();
    boolean fits =
        switch (dtype) {
          case BOOL, F64 -> true;
          case U8 -> x >= 0 && x <= 0xff;
          case I32 -> x >= Integer.MIN_VALUE && x <= Integer.MAX_VALUE;
          case U32 -> x >= 0 && x <= 0xffffffffL;
          case I64 -> value.dtype() == DType.I64 || (x >= -0x1p63 && x < 0x1p63);
          case F16 -> !Double.isFinite(x) || Math.abs(x) <= 65504;
          case BF16 -> !Double.isFinite(x) || Math.abs(x) <= 0x1.fep127;
          case F32 -> !Double.isFinite(x) || Math.abs(x) <= Float.MAX_VALUE;
        };
    if (!fits) {
      throw new DTypeException(
          operation
              + ": "
              + dtype
              + " "
              + Arrays.toString(shape)
              + ": cannot hold "
              + Numbers.text(x));
    }
    return dtype == DType.BOOL ? Scalar.of(x != 0 ? 1 : 0) : value;
  }

  /** Refuses a bound up to which the dtype does not hold every integer. */
  static void requireExact(String operation, long[] shape, long bound, DType dtype) {
    require(operation, shape, Scalar.of(bound), dtype);
    long limit =
        switch (dtype) {
          case BOOL -> 1;
          case BF16 -> 1L << 8;
          case F16 -> 1L << 11;
          case F32 -> 1L << 24;
          case F64 -> 1L << 53;
          default -> Long.MAX_VALUE;
        };
    if (bound > limit || bound < (dtype == DType.BOOL ? 0 : -limit)) {
      throw new DTypeException(
          operation
              + ": "
              + dtype
              + " "
              + Arrays.toString(shape)
              + ": cannot hold every integer as far as "
              + bound);
    }
  }
}
