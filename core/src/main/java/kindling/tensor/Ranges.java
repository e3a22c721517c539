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
   * Refuses a number that would wrap or overflow when it is written to a tensor of this dtype and
   * shape.
   */
  @CanIgnoreReturnValue
  static Scalar require(String operation, long[] shape, Scalar value, DType dtype) {
    double x = value.real();
    boolean fits =
        switch (dtype) {
          case BOOL, F64 -> true;
          case U8 -> x > -1 && x < 0x1p8;
          case I32 -> x > -0x1p31 - 1 && x < 0x1p31;
          case U32 -> x > -1 && x < 0x1p32;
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
    return value;
  }
}
