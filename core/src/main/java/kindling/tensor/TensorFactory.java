package kindling.tensor;

import kindling.DType;
import kindling.DTypeException;
import kindling.Layout;
import kindling.backend.Backend;
import kindling.backend.Draw;
import kindling.backend.Scalar;
import kindling.backend.Strided;

/** Makes tensors of one dtype on one device; see {@link Tensor#on}. */
public final class TensorFactory {
  private final Backend backend;
  private final DType dtype;

  TensorFactory(Backend backend, DType dtype) {
    this.backend = backend;
    this.dtype = dtype;
  }

  /** A tensor with no dimensions. */
  public Tensor scalar(double value) {
    return full(new long[0], value);
  }

  public Tensor scalar(long value) {
    return full(new long[0], value);
  }

  public Tensor zeros(long... shape) {
    return full(shape, 0);
  }

  public Tensor ones(long... shape) {
    return full(shape, 1);
  }

  public Tensor full(long[] shape, double value) {
    return filled(shape, Scalar.of(value));
  }

  public Tensor full(long[] shape, long value) {
    return filled(shape, Scalar.of(value));
  }

  /** Uniform values from zero up to one. */
  public Tensor rand(Rng rng, long... shape) {
    requireFloating("rand");
    return random(rng.next(Draw.Distribution.UNIFORM, Layout.of(shape)));
  }

  /** Standard normal values. */
  public Tensor randn(Rng rng, long... shape) {
    requireFloating("randn");
    return random(rng.next(Draw.Distribution.NORMAL, Layout.of(shape)));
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
