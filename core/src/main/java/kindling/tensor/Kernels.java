package kindling.tensor;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import kindling.DType;
import kindling.DataException;
import kindling.DeviceException;
import kindling.Layout;
import kindling.ShapeException;
import kindling.backend.Backend;
import kindling.backend.Binary;
import kindling.backend.ChannelsLast;
import kindling.backend.Operand;
import kindling.backend.Refusal;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.backend.Unary;
import kindling.internal.OutOfLine;

/** Prepares operands, allocates the result and calls the backend. Records no gradients. */
final class Kernels {
  private Kernels() {}

  /** The backend of two operands, which must be on one device. */
  @CanIgnoreReturnValue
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
    return x.dtype() == dtype ? x.data : OutOfLine.get(() -> copy(x.data, dtype));
  }

  static Tensor map(Unary function, Tensor x, DType dtype) {
    Strided out = ChannelsLast.allocateLike(x.data, dtype);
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
    Strided out = broadcastResult(operation, a, b, result);
    long[] shape = out.layout().shape();
    out.backend()
        .map(function, cast(a, computed).expand(shape), cast(b, computed).expand(shape), out);
    return new Tensor(out);
  }

  private static Strided broadcastResult(String operation, Tensor a, Tensor b, DType dtype) {
    long[] shape = Shapes.broadcast(operation, a.shape(), b.shape());
    try {
      boolean channelsLast =
          (ChannelsLast.holds(a.data) && a.layout().hasShape(shape))
              || (ChannelsLast.holds(b.data) && b.layout().hasShape(shape));
      return ChannelsLast.allocate(
          backend(operation, a, b), dtype, shape, channelsLast && dtype == DType.F32);
    } catch (ShapeException tooLarge) {
      throw Shapes.error(
          operation,
          a,
          b,
          "they broadcast to " + Arrays.toString(shape) + ", but " + tooLarge.getMessage());
    }
  }

  /** A quotient that is rounded to a whole number, or what it leaves. */
  static Tensor divide(String operation, Binary function, Tensor a, Tensor b) {
    DType dtype = Promotion.of(a, b);
    if (dtype == DType.BOOL) {
      Promotion.requireNumeric(operation, a);
    }
    Strided out = broadcastResult(operation, a, b, dtype);
    long[] shape = out.layout().shape();
    long[] left = a.shape();
    long[] right = b.shape();
    out.backend()
        .divide(
            function,
            cast(a, dtype).expand(shape),
            cast(b, dtype).expand(shape),
            out,
            zero ->
                new DataException(
                    byZero(operation, Arrays.toString(left) + " and " + Arrays.toString(right))));
    return new Tensor(out);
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
    Strided out = ChannelsLast.allocateLike(b.data, dtype);
    out.backend().map(function, a, cast(b, dtype), out);
    return new Tensor(out);
  }

  static Tensor map(Binary function, Tensor a, Scalar b) {
    return map(function, a, b, Promotion.of(a, b));
  }

  static Tensor map(Binary function, Tensor a, Scalar b, DType dtype) {
    Strided out = ChannelsLast.allocateLike(a.data, dtype);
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

  /** The error for an index that is out of range on an axis of {@code x}. */
  static Refusal outOfRange(String operation, Tensor x, int axis) {
    Layout layout = x.layout();
    return outOfRange(operation, layout, axis, layout.rank() == 0 ? 1 : layout.size(axis));
  }

  private static Refusal outOfRange(String operation, Layout layout, int axis, long size) {
    return index ->
        new ShapeException(
            operation
                + ": "
                + Arrays.toString(layout.shape())
                + ": index "
                + index.integer()
                + " is out of range for size "
                + size
                + " of dimension "
                + axis);
  }
}
