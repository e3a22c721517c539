package kindling.tensor;

import kindling.DType;
import kindling.DTypeException;
import kindling.backend.Scalar;

/** PyTorch's rules for the dtype of a result. */
final class Promotion {
  private Promotion() {}

  /**
   * A tensor with no dimensions widens one that has some only across kinds: bool, integer,
   * floating.
   */
  static DType of(Tensor a, Tensor b) {
    if ((a.dim() == 0) == (b.dim() == 0)) {
      return DType.promote(a.dtype(), b.dtype());
    }
    DType strong = a.dim() == 0 ? b.dtype() : a.dtype();
    DType weak = a.dim() == 0 ? a.dtype() : b.dtype();
    return computed(kind(weak) > kind(strong) ? weak : strong);
  }

  static DType of(Tensor a, Scalar b) {
    if (kind(b.dtype()) > kind(a.dtype())) {
      return b.dtype() == DType.F64 ? DType.F32 : DType.I64;
    }
    return computed(a.dtype());
  }

  /** U32 computes as I64. */
  static DType computed(DType dtype) {
    return DType.promote(dtype, dtype);
  }

  /** The result of a function such as exp. */
  static DType floating(DType dtype) {
    return dtype.isFloatingPoint() ? dtype : DType.F32;
  }

  /** What a long computation on this dtype is carried out in. */
  static DType accumulated(DType dtype) {
    return dtype.isFloatingPoint() ? DType.promote(dtype, DType.F32) : DType.I64;
  }

  static int kind(DType dtype) {
    return dtype == DType.BOOL ? 0 : dtype.isFloatingPoint() ? 2 : 1;
  }

  static DTypeException error(String operation, Tensor x, String problem) {
    return new DTypeException(operation + ": " + x.dtype() + " " + Shapes.text(x) + ": " + problem);
  }

  static void requireFloating(String operation, Tensor x) {
    if (!x.dtype().isFloatingPoint()) {
      throw error(operation, x, "needs a floating-point tensor; convert it with to(DType.F32)");
    }
  }

  static void requireNumeric(String operation, Tensor x) {
    if (x.dtype() == DType.BOOL) {
      throw error(operation, x, "is not defined for booleans; convert them with to(DType.I64)");
    }
  }

  /** Refuses a bound that would move every element to a value that the dtype cannot hold. */
  static void requireReachable(String operation, Tensor x, Scalar bound, boolean lower) {
    DType dtype = of(x, bound);
    long value = bound.integer();
    boolean fits =
        switch (dtype) {
          case U8 -> lower ? value <= 255 : value >= 0;
          case I32 -> lower ? value <= Integer.MAX_VALUE : value >= Integer.MIN_VALUE;
          default -> true;
        };
    if (!fits) {
      throw error(
          operation, x, "cannot hold the bound " + value + "; convert it with to(DType.I64)");
    }
  }

  /** Requires that another operand has the dtype and the device of {@code x}. */
  static void requireAlike(String operation, Tensor x, String role, Tensor other) {
    Kernels.backend(operation, x, other);
    if (other.dtype() != x.dtype()) {
      throw error(
          operation,
          x,
          "the "
              + role
              + " is "
              + other.dtype()
              + " "
              + Shapes.text(other)
              + "; convert one with to(dtype)");
    }
  }

  static void requireBool(String operation, Tensor mask) {
    if (mask.dtype() != DType.BOOL) {
      throw error(operation, mask, "the mask must be BOOL");
    }
  }

  static void requireIndex(String operation, Tensor index) {
    if (kind(index.dtype()) != 1) {
      throw error(operation, index, "indices must be integers");
    }
  }

  /** The factors of a product have one device and one numeric dtype. */
  static void requireFactors(String operation, Tensor a, Tensor b) {
    Kernels.backend(operation, a, b);
    requireNumeric(operation, a);
    if (a.dtype() != b.dtype()) {
      throw error(
          operation,
          a,
          "the other operand is "
              + b.dtype()
              + " "
              + Shapes.text(b)
              + "; convert one with to(dtype)");
    }
  }
}
