package kindling.tensor;

import java.util.Arrays;
import kindling.DType;
import kindling.DataException;
import kindling.Device;
import kindling.DeviceException;
import kindling.ShapeException;
import kindling.backend.Backend;
import kindling.backend.Binary;
import kindling.backend.Operand;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.backend.Unary;
import kindling.backend.cpu.CpuBackend;

/** Prepares operands, allocates the result and calls the backend. Records no gradients. */
final class Kernels {
  private Kernels() {}

  static Backend backend(Device device) {
    if (device.isCuda()) {
      throw new DeviceException(device + " is not available: this build has no CUDA backend");
    }
    return CpuBackend.INSTANCE;
  }

  /** The backend of two operands, which must be on one device. */
  static Backend backend(String operation, Tensor a, Tensor b) {
    if (!a.device().equals(b.device())) {
      throw new DeviceException(
          operation
              + ": "
              + Shapes.text(a)
              + " is on "
              + a.device()
              + " and "
              + Shapes.text(b)
              + " on "
              + b.device()
              + "; move one with to(device)");
    }
    return a.data.backend();
  }

  static TensorFactory factory(Tensor like) {
    return new TensorFactory(like.data.backend(), like.dtype());
  }

  static Strided copy(Strided x, DType dtype) {
    Strided out = x.backend().allocate(dtype, x.layout().shape());
    x.backend().copy(x, out);
    return out;
  }

  static Strided cast(Tensor x, DType dtype) {
    return x.dtype() == dtype ? x.data : copy(x.data, dtype);
  }

  static Tensor map(Unary function, Tensor x, DType dtype) {
    Strided out = x.data.backend().allocate(dtype, x.shape());
    out.backend().map(function, cast(x, dtype), out);
    return new Tensor(out);
  }

  /** Broadcasts, and computes in the promoted dtype. */
  static Tensor map(String operation, Binary function, Tensor a, Tensor b) {
    DType dtype = Promotion.of(a, b);
    return map(operation, function, a, b, dtype, dtype);
  }

  static Tensor map(
      String operation, Binary function, Tensor a, Tensor b, DType computed, DType result) {
    boolean scaled =
        (function == Binary.MUL || function == Binary.DIV)
            && a.dtype() != b.dtype()
            && b.dim() == 0;
    if (scaled && computed.bytes() == Short.BYTES) {
      // As in PyTorch, a factor with no dimensions is not rounded to half precision first.
      return new Tensor(copy(map(operation, function, a, b, DType.F32, DType.F32).data, result));
    }
    long[] shape = Shapes.broadcast(operation, a.shape(), b.shape());
    Strided out;
    try {
      out = backend(operation, a, b).allocate(result, shape);
    } catch (ShapeException tooLarge) {
      throw Shapes.error(
          operation,
          a,
          b,
          "they broadcast to " + Arrays.toString(shape) + ", but " + tooLarge.getMessage());
    }
    out.backend()
        .map(function, cast(a, computed).expand(shape), cast(b, computed).expand(shape), out);
    return new Tensor(out);
  }

  /** A quotient that is rounded to a whole number, or what it leaves. */
  static Tensor divide(String operation, Binary function, Tensor a, Tensor b) {
    if (Promotion.of(a, b) == DType.BOOL) {
      Promotion.requireNumeric(operation, a);
    }
    try {
      return map(operation, function, a, b);
    } catch (ArithmeticException e) {
      throw new DataException(byZero(operation, Shapes.text(a) + " and " + Shapes.text(b)), e);
    }
  }

  static Tensor divide(String operation, Binary function, Tensor a, Scalar b) {
    if (b.real() == 0 && a.numel() > 0 && !Promotion.of(a, b).isFloatingPoint()) {
      throw new DataException(byZero(operation, Shapes.text(a)));
    }
    return map(function, a, b);
  }

  private static String byZero(String operation, String shapes) {
    return operation
        + ": "
        + shapes
        + ": integer division by zero; remove the zeros from the divisor, or convert with"
        + " to(DType.F64) to get infinity or NaN";
  }

  /** Applies a second function to a result that nothing else has seen, in its own memory. */
  static Tensor then(Tensor fresh, Binary function, Scalar b) {
    fresh.data.backend().map(function, fresh.data, b, fresh.data);
    return fresh;
  }

  static Tensor map(Binary function, Scalar a, Tensor b, DType dtype) {
    Strided out = b.data.backend().allocate(dtype, b.shape());
    out.backend().map(function, a, cast(b, dtype), out);
    return new Tensor(out);
  }

  static Tensor map(Binary function, Tensor a, Scalar b) {
    return map(function, a, b, Promotion.of(a, b));
  }

  static Tensor map(Binary function, Tensor a, Scalar b, DType dtype) {
    Strided out = a.data.backend().allocate(dtype, a.shape());
    out.backend().map(function, cast(a, dtype), b, out);
    return new Tensor(out);
  }

  static Tensor compare(String operation, Binary function, Tensor a, Tensor b) {
    return map(operation, function, a, b, Promotion.of(a, b), DType.BOOL);
  }

  /** Compares {@code a} with {@code b}, or {@code b} with {@code a} where swapped. */
  static Tensor compare(Binary function, Tensor a, Scalar b, boolean swapped) {
    DType dtype = Promotion.of(a, b);
    Strided x = cast(a, dtype);
    // A half type computes in f32, where its 0.1 is not the number 0.1 any more.
    boolean half = dtype == DType.F16 || dtype == DType.BF16;
    Operand y =
        half
            ? new TensorFactory(x.backend(), dtype).filled(new long[0], b).data.expand(a.shape())
            : b;
    Strided out = x.backend().allocate(DType.BOOL, a.shape());
    x.backend().map(function, swapped ? y : x, swapped ? x : y, out);
    return new Tensor(out);
  }

  /** Runs a kernel that follows indices, and names the operation if one is out of range. */
  static void indexed(String operation, Tensor x, int axis, Runnable kernel) {
    try {
      kernel.run();
    } catch (IndexOutOfBoundsException e) {
      throw new ShapeException(
          operation + ": " + Shapes.text(x) + ": " + e.getMessage() + " of dimension " + axis, e);
    }
  }
}
