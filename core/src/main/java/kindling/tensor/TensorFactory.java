package kindling.tensor;

import java.math.BigInteger;
import java.util.Arrays;
import kindling.DType;
import kindling.DTypeException;
import kindling.Layout;
import kindling.ShapeException;
import kindling.backend.Backend;
import kindling.backend.Binary;
import kindling.backend.Draw;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.internal.Numbers;

/** Makes tensors of one dtype directly on one device; see {@link Tensor#on}. */
public final class TensorFactory {
  private final Backend backend;
  private final DType dtype;

  TensorFactory(Backend backend, DType dtype) {
    this.backend = backend;
    this.dtype = dtype;
  }

  /** Copies and casts row-major values. */
  public Tensor of(double[] values, long... shape) {
    return placed(HostArrays.wrap("of", DType.F64, values, shape));
  }

  public Tensor of(double[] values) {
    return of(values, values.length);
  }

  public Tensor of(long[] values, long... shape) {
    return placed(HostArrays.wrap("of", DType.I64, values, shape));
  }

  public Tensor of(long[] values) {
    return of(values, values.length);
  }

  /** Copies and casts a nested primitive array, such as a {@code float[][]}. */
  public Tensor ofNested(Object array) {
    return placed(HostArrays.nested(array));
  }

  /** A tensor with no dimensions. */
  public Tensor scalar(double value) {
    return full(new long[0], value);
  }

  public Tensor scalar(long value) {
    return full(new long[0], value);
  }

  public Tensor zeros(long... shape) {
    return filled(Shapes.requested("zeros", shape), Scalar.of(0));
  }

  public Tensor ones(long... shape) {
    return filled(Shapes.requested("ones", shape), Scalar.of(1));
  }

  /** The value must be within the dtype's range. */
  public Tensor full(long[] shape, double value) {
    return filled(
        Shapes.requested("full", shape), Ranges.require("full", shape, Scalar.of(value), dtype));
  }

  public Tensor full(long[] shape, long value) {
    return filled(
        Shapes.requested("full", shape), Ranges.require("full", shape, Scalar.of(value), dtype));
  }

  public Tensor arange(long end) {
    return arange(0, end, 1);
  }

  public Tensor arange(long start, long end) {
    return arange(start, end, 1);
  }

  /** The values from {@code start} up to, and without, {@code end}. */
  public Tensor arange(long start, long end, long step) {
    requireSteps((double) start, (double) end, (double) step, Long.compare(end, start));
    BigInteger span = BigInteger.valueOf(end).subtract(BigInteger.valueOf(start)).abs();
    BigInteger stride = BigInteger.valueOf(step).abs();
    long count =
        span.add(stride)
            .subtract(BigInteger.ONE)
            .divide(stride)
            .min(BigInteger.valueOf(Long.MAX_VALUE))
            .longValue();
    Tensor values = positions(count).mul(step).addInPlace(start);
    if (count > 0) {
      Ranges.require("arange", values.shape(), Scalar.of(start), dtype);
      Ranges.require("arange", values.shape(), Scalar.of(start + (count - 1) * step), dtype);
    }
    return values.to(dtype);
  }

  public Tensor arange(double end) {
    return arange(0, end, 1.0);
  }

  public Tensor arange(double start, double end) {
    return arange(start, end, 1.0);
  }

  /** Each value is {@code start + i * step} in f64, so errors do not build up. */
  public Tensor arange(double start, double end, double step) {
    requireSteps(start, end, step, end - start);
    long count = (long) Math.ceil((end - start) / step);
    requireEnds("arange", count, start, start + (double) (count - 1) * step);
    return positions(count).to(DType.F64).mul(step).addInPlace(start).to(dtype);
  }

  private void requireEnds(String operation, long count, double first, double last) {
    if (count > 0) {
      Ranges.require(operation, new long[] {count}, Scalar.of(first), dtype);
      Ranges.require(operation, new long[] {count}, Scalar.of(last), dtype);
    }
  }

  private static void requireSteps(double start, double end, double step, double direction) {
    if (!Double.isFinite(end - start)
        || !Double.isFinite(step)
        || step == 0
        || direction * step < 0) {
      throw new ShapeException(
          "arange: steps of "
              + Numbers.text(step)
              + " do not lead from "
              + Numbers.text(start)
              + " to "
              + Numbers.text(end));
    }
  }

  /** {@code steps} evenly spaced values, with both ends exact. */
  public Tensor linspace(double start, double end, long steps) {
    Shapes.requested("linspace", steps);
    requireEnds("linspace", steps, start, steps > 1 ? end : start);
    double step = steps > 1 ? (end - start) / (double) (steps - 1) : 0;
    Tensor i = positions(steps).to(DType.F64);
    Tensor fromEnd = i.sub(steps - 1).mul(step).add(end);
    return i.mul(step).add(start).where(i.lt(Math.max(1, steps / 2)), fromEnd).to(dtype);
  }

  public Tensor eye(long size) {
    return eye(size, size);
  }

  /** Ones on the diagonal, and zeros elsewhere. */
  public Tensor eye(long rows, long columns) {
    Tensor out = filled(Shapes.requested("eye", rows, columns), Scalar.of(0));
    backend.fill(
        Scalar.of(1),
        out.data.with(new long[] {Math.min(rows, columns)}, new long[] {columns + 1}, 0));
    return out;
  }

  /** Uniform values from zero up to one. */
  public Tensor rand(Rng rng, long... shape) {
    requireFloating("rand");
    return random(rng.next(Draw.Distribution.UNIFORM, Layout.of(Shapes.requested("rand", shape))));
  }

  /** Standard normal values. */
  public Tensor randn(Rng rng, long... shape) {
    requireFloating("randn");
    return random(rng.next(Draw.Distribution.NORMAL, Layout.of(Shapes.requested("randn", shape))));
  }

  /** Uniform integers from {@code low} up to, and without, {@code high}. */
  public Tensor randint(Rng rng, long low, long high, long... shape) {
    if (high <= low || high - low < 0) {
      throw new ShapeException(
          "randint: "
              + Arrays.toString(shape)
              + ": from "
              + low
              + " up to "
              + high
              + " must be a range of 1 to 2^63 - 1 values");
    }
    Ranges.requireExact("randint", shape, low, dtype);
    Ranges.requireExact("randint", shape, high - 1, dtype);
    return bits(rng, Shapes.requested("randint", shape))
        .remainder(high - low)
        .addInPlace(low)
        .to(dtype);
  }

  /** The integers from zero up to {@code count} in a random order. */
  public Tensor randperm(Rng rng, long count) {
    long[] shape = Shapes.requested("randperm", count);
    Ranges.requireExact("randperm", shape, Math.max(0, count - 1), dtype);
    return bits(rng, shape).argsort(0).to(dtype);
  }

  private Tensor bits(Rng rng, long[] shape) {
    return new TensorFactory(backend, DType.I64)
        .random(rng.next(Draw.Distribution.BITS, Layout.of(shape)));
  }

  /** 0, 1, 2 and so on in I64, by doubling what is there: a device needs no kernel for it. */
  private Tensor positions(long count) {
    Strided out = backend.allocate(DType.I64, new long[] {count});
    backend.fill(Scalar.of(0), out.slice(0, 0, Math.min(1, count), 1));
    for (long done = 1; done < count; done *= 2) {
      long more = Math.min(done, count - done);
      backend.map(
          Binary.ADD, out.slice(0, 0, more, 1), Scalar.of(done), out.slice(0, done, more, 1));
    }
    return new Tensor(out);
  }

  private Tensor placed(Tensor host) {
    return new Tensor(Kernels.copy(host.data, dtype)).to(backend.device());
  }

  Tensor filled(long[] shape, Scalar value) {
    Strided out = backend.allocate(dtype, shape);
    backend.fill(value, out);
    return new Tensor(out);
  }

  Tensor random(Draw draw) {
    Strided out = backend.allocate(dtype, draw.positions().shape());
    backend.random(draw, out);
    return new Tensor(out);
  }

  private void requireFloating(String operation) {
    if (!dtype.isFloatingPoint()) {
      throw new DTypeException(operation + ": needs a floating-point dtype, not " + dtype);
    }
  }
}
