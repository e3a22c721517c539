package kindling.tensor;

import com.esotericsoftware.kryo.DefaultSerializer;
import java.io.InvalidObjectException;
import java.io.ObjectInputStream;
import java.io.Serializable;
import java.util.List;
import kindling.DType;
import kindling.Device;
import kindling.backend.Backends;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.tensor.internal.TensorSerializer;
import org.jspecify.annotations.Nullable;

/**
 * An n-dimensional array with automatic differentiation.
 *
 * <p>Operations return new tensors or views of the same memory, and only those named {@code
 * ...InPlace} write to it. A tensor is never closed. Threads may read one together, so long as none
 * writes to it. Serializing one sends its own elements, without its device or gradient.
 */
@DefaultSerializer(TensorSerializer.class)
public final class Tensor
    implements Serializable,
        ArithmeticOps,
        AssemblyOps,
        AttentionOps,
        AutogradOps,
        ComparisonOps,
        ConversionOps,
        ConvolutionOps,
        IndexOps,
        InPlaceOps,
        InterpolationOps,
        LinearAlgebraOps,
        MathOps,
        MemoryOps,
        NormOps,
        PoolingOps,
        ProductOps,
        ReductionOps,
        ShapeOps,
        SortOps,
        StatisticsOps,
        TrigonometricOps {
  private static final long serialVersionUID = 1;

  final transient Strided data;
  final transient boolean view;

  /** This tensor's place in the gradient graph, if it has one. */
  transient @Nullable Node node;

  Tensor(Strided data) {
    this.data = data;
    view = data.storage().addTensor();
  }

  /** Copies row-major values into an F32 tensor. With no shape given, it has one dimension. */
  public static Tensor of(float[] values, long... shape) {
    return HostArrays.adopt(DType.F32, values.clone(), shape);
  }

  public static Tensor of(float[] values) {
    return of(values, values.length);
  }

  /** Copies row-major values into an F64 tensor. */
  public static Tensor of(double[] values, long... shape) {
    return HostArrays.adopt(DType.F64, values.clone(), shape);
  }

  public static Tensor of(double[] values) {
    return of(values, values.length);
  }

  /** Copies row-major values into an I64 tensor. */
  public static Tensor of(long[] values, long... shape) {
    return HostArrays.adopt(DType.I64, values.clone(), shape);
  }

  public static Tensor of(long[] values) {
    return of(values, values.length);
  }

  /** Copies row-major values into an I32 tensor. */
  public static Tensor of(int[] values, long... shape) {
    return HostArrays.adopt(DType.I32, values.clone(), shape);
  }

  public static Tensor of(int[] values) {
    return of(values, values.length);
  }

  /** Copies row-major values into a U8 tensor; the bytes count as unsigned. */
  public static Tensor of(byte[] values, long... shape) {
    return HostArrays.adopt(DType.U8, values.clone(), shape);
  }

  public static Tensor of(byte[] values) {
    return of(values, values.length);
  }

  /** Copies row-major values into a BOOL tensor. */
  public static Tensor of(boolean[] values, long... shape) {
    return HostArrays.adopt(DType.BOOL, HostArrays.bytes(values), shape);
  }

  public static Tensor of(boolean[] values) {
    return of(values, values.length);
  }

  /**
   * Copies a nested primitive array, such as a {@code float[][]}, which gives the dtype and the
   * shape.
   */
  public static Tensor ofNested(Object array) {
    return HostArrays.nested(array);
  }

  /** Shares a row-major array without a copy: a change to either shows in both. */
  public static Tensor wrap(float[] values, long... shape) {
    return HostArrays.wrap("wrap", DType.F32, values, shape);
  }

  public static Tensor wrap(float[] values) {
    return wrap(values, values.length);
  }

  public static Tensor wrap(double[] values, long... shape) {
    return HostArrays.wrap("wrap", DType.F64, values, shape);
  }

  public static Tensor wrap(double[] values) {
    return wrap(values, values.length);
  }

  public static Tensor wrap(long[] values, long... shape) {
    return HostArrays.wrap("wrap", DType.I64, values, shape);
  }

  public static Tensor wrap(long[] values) {
    return wrap(values, values.length);
  }

  public static Tensor wrap(int[] values, long... shape) {
    return HostArrays.wrap("wrap", DType.I32, values, shape);
  }

  public static Tensor wrap(int[] values) {
    return wrap(values, values.length);
  }

  public static Tensor wrap(byte[] values, long... shape) {
    return HostArrays.wrap("wrap", DType.U8, values, shape);
  }

  public static Tensor wrap(byte[] values) {
    return wrap(values, values.length);
  }

  /**
   * Makes tensors directly on a device and in a dtype. The factories here use the CPU, and F32
   * unless they say otherwise.
   */
  public static TensorFactory on(Device device, DType dtype) {
    return new TensorFactory(Backends.of(device), dtype);
  }

  private static TensorFactory floats() {
    return on(Device.CPU, DType.F32);
  }

  private static TensorFactory integers() {
    return on(Device.CPU, DType.I64);
  }

  /** A tensor with no dimensions. */
  public static Tensor scalar(double value) {
    return floats().scalar(value);
  }

  public static Tensor zeros(long... shape) {
    return floats().zeros(shape);
  }

  public static Tensor ones(long... shape) {
    return floats().ones(shape);
  }

  public static Tensor full(long[] shape, double value) {
    return floats().full(shape, value);
  }

  public static Tensor zerosLike(Tensor like) {
    return Kernels.factory(like).zeros(like.shape());
  }

  public static Tensor onesLike(Tensor like) {
    return Kernels.factory(like).ones(like.shape());
  }

  public static Tensor fullLike(Tensor like, double value) {
    return Kernels.factory(like)
        .filled(
            like.shape(), Ranges.require("fullLike", like.shape(), Scalar.of(value), like.dtype()));
  }

  public static Tensor fullLike(Tensor like, long value) {
    return Kernels.factory(like)
        .filled(
            like.shape(), Ranges.require("fullLike", like.shape(), Scalar.of(value), like.dtype()));
  }

  /** The I64 values from zero up to, and without, {@code end}. */
  public static Tensor arange(long end) {
    return integers().arange(end);
  }

  public static Tensor arange(long start, long end) {
    return integers().arange(start, end);
  }

  public static Tensor arange(long start, long end, long step) {
    return integers().arange(start, end, step);
  }

  public static Tensor arange(double end) {
    return floats().arange(end);
  }

  public static Tensor arange(double start, double end) {
    return floats().arange(start, end);
  }

  /** Each value is {@code start + i * step} in f64, so errors do not build up. */
  public static Tensor arange(double start, double end, double step) {
    return floats().arange(start, end, step);
  }

  /** {@code steps} evenly spaced values, with both ends exact. */
  public static Tensor linspace(double start, double end, long steps) {
    return floats().linspace(start, end, steps);
  }

  public static Tensor eye(long size) {
    return floats().eye(size);
  }

  /** Ones on the diagonal, and zeros elsewhere. */
  public static Tensor eye(long rows, long columns) {
    return floats().eye(rows, columns);
  }

  /** Uniform I64 values from {@code low} up to, and without, {@code high}. */
  public static Tensor randint(Rng rng, long low, long high, long... shape) {
    return integers().randint(rng, low, high, shape);
  }

  /** The I64 values from zero up to {@code count} in a random order. */
  public static Tensor randperm(Rng rng, long count) {
    return integers().randperm(rng, count);
  }

  /** Uniform values from zero up to one. */
  public static Tensor rand(Rng rng, long... shape) {
    return floats().rand(rng, shape);
  }

  /** Standard normal values. */
  public static Tensor randn(Rng rng, long... shape) {
    return floats().randn(rng, shape);
  }

  /** {@code a} where the BOOL condition holds and {@code b} elsewhere; all three broadcast. */
  public static Tensor where(Tensor condition, Tensor a, Tensor b) {
    return a.where(condition, b);
  }

  public static Tensor where(Tensor condition, Tensor a, double b) {
    return a.where(condition, b);
  }

  public static Tensor where(Tensor condition, Tensor a, long b) {
    return a.where(condition, b);
  }

  public static Tensor where(Tensor condition, double a, Tensor b) {
    return Masks.fill("where", b, Promotion.of(b, Scalar.of(a)), condition, true, Scalar.of(a));
  }

  public static Tensor where(Tensor condition, long a, Tensor b) {
    return Masks.fill("where", b, Promotion.of(b, Scalar.of(a)), condition, true, Scalar.of(a));
  }

  public static Tensor cat(List<Tensor> tensors) {
    return cat(tensors, 0);
  }

  /** Joins tensors along an existing dimension. */
  public static Tensor cat(List<Tensor> tensors, int dim) {
    return Joins.cat("cat", tensors, dim);
  }

  public static Tensor stack(List<Tensor> tensors) {
    return stack(tensors, 0);
  }

  /** Joins tensors of one shape along a new dimension. */
  public static Tensor stack(List<Tensor> tensors, int dim) {
    return Joins.stack(tensors, dim);
  }

  /**
   * Sums of products in Einstein's notation, such as {@code "bij,bjk->bik"}, with ellipses,
   * repeated letters and broadcasting. Without an arrow, the output has the letters that appear
   * once, in order.
   */
  public static Tensor einsum(String equation, Tensor... operands) {
    return LocalOperands.einsum(equation, List.of(operands));
  }

  public long[] shape() {
    return data.layout().shape();
  }

  public long size(int dim) {
    return data.size(dim);
  }

  /** The number of dimensions. */
  public int dim() {
    return data.rank();
  }

  /** The number of elements. */
  public long numel() {
    return data.count();
  }

  public DType dtype() {
    return data.dtype();
  }

  public Device device() {
    return data.backend().device();
  }

  /** The values as NumPy would print them, abbreviated beyond a thousand. */
  @Override
  public String toString() {
    return Printer.print(this);
  }

  private Object writeReplace() {
    return new SerialForm(this);
  }

  @SuppressWarnings("UnusedVariable") // Serialization finds this method by its signature.
  private void readObject(ObjectInputStream in) throws InvalidObjectException {
    throw new InvalidObjectException("a tensor is read through its serial form");
  }
}
