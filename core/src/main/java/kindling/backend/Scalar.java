package kindling.backend;

import kindling.DType;

/**
 * A number passed to a kernel by value. It is kept in both forms, so that an I64 never passes
 * through a double; {@code dtype} is I64 or F64 and says which one the user gave.
 */
public record Scalar(DType dtype, double real, long integer) implements Operand {
  public static Scalar of(double value) {
    return new Scalar(DType.F64, value, (long) value);
  }

  public static Scalar of(long value) {
    return new Scalar(DType.I64, (double) value, value);
  }
}
