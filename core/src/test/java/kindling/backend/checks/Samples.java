package kindling.backend.checks;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import kindling.DType;
import kindling.Device;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;

/** Seeded inputs on the CPU, and awkward views of a tensor on its own device. */
public final class Samples {
  static final List<DType> FLOATS = List.of(DType.F32, DType.F64, DType.F16, DType.BF16);
  static final List<Double> SPECIALS =
      List.of(Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY);

  private final Rng rng = Rng.of(1);

  Samples() {}

  Tensor normal(DType dtype, long... shape) {
    return Tensor.randn(rng, shape).to(dtype);
  }

  Tensor uniform(DType dtype, long... shape) {
    return Tensor.rand(rng, shape).to(dtype);
  }

  /** Small whole numbers, whose sums are exact in any order, so that no lost term can hide. */
  Tensor whole(DType dtype, long... shape) {
    long low = dtype == DType.BOOL || dtype == DType.U8 || dtype == DType.U32 ? 0 : -3;
    return Tensor.randint(rng, low, dtype == DType.BOOL ? 2 : 4, shape).to(dtype);
  }

  Tensor index(long bound, long... shape) {
    return Tensor.randint(rng, 0, bound, shape);
  }

  /** Random bit patterns, which for floats have every exponent. */
  Tensor anyBits(DType dtype, int count) {
    if (dtype == DType.BOOL) {
      return whole(dtype, count);
    }
    byte[] bytes = new byte[count * dtype.bytes()];
    new Random(count).nextBytes(bytes);
    try {
      return RawBytes.read(new ByteArrayInputStream(bytes), dtype, count);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A square whose row {@code i} has the special value at position {@code i}. */
  Tensor withDiagonal(double special, long side) {
    Tensor x = whole(DType.F32, side, side);
    x.diagonal().fillInPlace(special);
    return x;
  }

  /** The limits of each dtype, ties of rounding, and what lies just beside them. */
  static Tensor edges(DType dtype) {
    if (!dtype.isFloatingPoint()) {
      long[] sizes = {
        0,
        1,
        2,
        3,
        7,
        127,
        128,
        255,
        256,
        257,
        2049,
        65_519,
        65_520,
        (1 << 24) + 1,
        Integer.MAX_VALUE,
        1L << 31,
        (1L << 32) - 1,
        (1L << 53) + 1,
        (1L << 60) + (1L << 36) + 1,
        Long.MAX_VALUE,
        Long.MIN_VALUE
      };
      return Tensor.cat(List.of(Tensor.of(sizes), Tensor.of(sizes).neg())).to(dtype);
    }
    double[] sizes = {
      0,
      Double.MIN_VALUE,
      Float.MIN_VALUE,
      Float.MIN_NORMAL,
      0x1p-25,
      0x1.8p-24,
      0x1p-14,
      1e-3,
      0.5,
      1,
      0x1.002p0,
      0x1.0020000001p0,
      0x1.01p0,
      0x1.03p0,
      1.5,
      2,
      2.5,
      3,
      9.25,
      20,
      87,
      104,
      255.5,
      256,
      710,
      65_504,
      65_520,
      0x1p31,
      0x1p32,
      0x1p63,
      1e30,
      Float.MAX_VALUE,
      Double.MAX_VALUE,
      Double.POSITIVE_INFINITY,
      Double.NaN
    };
    return Tensor.cat(List.of(Tensor.of(sizes), Tensor.of(sizes).neg())).to(dtype);
  }

  /**
   * The same values in column-major order, at an offset, with the first dimension {@code step}
   * apart.
   */
  public static Tensor relaid(Tensor x, long step) {
    long[] strides = new long[x.dim()];
    long span = step;
    for (int axis = 0; axis < strides.length; axis++) {
      strides[axis] = span;
      span *= x.size(axis);
    }
    return placed(x, Math.abs(span) + 4, strides, step < 0 ? -span + 1 : 3);
  }

  /** The same values in row-major order, {@code offset} elements past an aligned address. */
  static Tensor shifted(Tensor x, long offset) {
    return placed(x, x.numel() + offset + 1, x.stride(), offset);
  }

  /** The gaps hold NaN, which shows in a result that has read one. */
  private static Tensor placed(Tensor x, long count, long[] strides, long offset) {
    Device device = x.device();
    Tensor storage =
        Tensor.on(device, x.dtype())
            .full(new long[] {count}, x.dtype().isFloatingPoint() ? Double.NaN : 1);
    Tensor view = TENSORS.tensor(TENSORS.data(storage).with(x.shape(), strides, offset));
    return view.copyInPlace(x.detach()).requireGrad(x.requiresGrad());
  }

  static String text(Tensor x) {
    return x.dtype() + Arrays.toString(x.shape());
  }
}
