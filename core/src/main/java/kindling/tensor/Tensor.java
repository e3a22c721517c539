package kindling.tensor;

import com.esotericsoftware.kryo.DefaultSerializer;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.InvalidObjectException;
import java.io.ObjectInputStream;
import java.io.Serializable;
import java.util.List;
import kindling.DType;
import kindling.Device;
import kindling.Layout;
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
        AutogradOps,
        ComparisonOps,
        ConversionOps,
        ConvolutionOps,
        IndexOps,
        InPlaceOps,
        LinearAlgebraOps,
        MathOps,
        NormOps,
        PoolingOps,
        ProductOps,
        ReductionOps,
        ShapeOps,
        SortOps {
  private static final long serialVersionUID = 1;

  final transient Strided data;

  /** This tensor's place in the gradient graph, if it has one. */
  transient @Nullable Node node;

  Tensor(Strided data) {
    this.data = data;
  }

  /** Copies row-major values into an F32 tensor. With no shape given, it has one dimension. */
  public static Tensor of(float[] values, long... shape) {
    return HostArrays.wrap("of", DType.F32, values.clone(), shape);
  }

  public static Tensor of(float[] values) {
    return of(values, values.length);
  }

  /** Copies row-major values into an F64 tensor. */
  public static Tensor of(double[] values, long... shape) {
    return HostArrays.wrap("of", DType.F64, values.clone(), shape);
  }

  public static Tensor of(double[] values) {
    return of(values, values.length);
  }

  /** Copies row-major values into an I64 tensor. */
  public static Tensor of(long[] values, long... shape) {
    return HostArrays.wrap("of", DType.I64, values.clone(), shape);
  }

  public static Tensor of(long[] values) {
    return of(values, values.length);
  }

  /** Copies row-major values into an I32 tensor. */
  public static Tensor of(int[] values, long... shape) {
    return HostArrays.wrap("of", DType.I32, values.clone(), shape);
  }

  public static Tensor of(int[] values) {
    return of(values, values.length);
  }

  /** Copies row-major values into a U8 tensor; the bytes count as unsigned. */
  public static Tensor of(byte[] values, long... shape) {
    return HostArrays.wrap("of", DType.U8, values.clone(), shape);
  }

  public static Tensor of(byte[] values) {
    return of(values, values.length);
  }

  /** Copies row-major values into a BOOL tensor. */
  public static Tensor of(boolean[] values, long... shape) {
    return HostArrays.wrap("of", DType.BOOL, HostArrays.bytes(values), shape);
  }

  public static Tensor of(boolean[] values) {
    return of(values, values.length);
  }

  /** Makes tensors directly on a device and in a dtype. The factories here use the CPU and F32. */
  public static TensorFactory on(Device device, DType dtype) {
    return new TensorFactory(Kernels.backend(device), dtype);
  }

  private static TensorFactory floats() {
    return on(Device.CPU, DType.F32);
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

  /** Joins tensors along an existing dimension. */
  public static Tensor cat(List<Tensor> tensors, int dim) {
    return Joins.cat("cat", tensors, dim);
  }

  /** Joins tensors of one shape along a new dimension. */
  public static Tensor stack(List<Tensor> tensors, int dim) {
    return Joins.stack(tensors, dim);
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

  /** The shape, strides and offset. */
  public Layout layout() {
    return data.layout();
  }

  public boolean isContiguous() {
    return data.layout().isContiguous();
  }

  /** Whether the two are views of one storage, even if of different parts of it. */
  public boolean sharesMemory(Tensor other) {
    return data.storage().equals(other.data.storage());
  }

  /**
   * Lets this tensor outlive the training or scoring step that made it. A layer or loss that stores
   * a tensor calls this; without it, a later use throws. Outside a step it has no effect.
   */
  @CanIgnoreReturnValue
  public Tensor keep() {
    data.storage().keep();
    return this;
  }

  @Override
  public String toString() {
    return "Tensor(" + dtype() + ", " + Shapes.text(this) + ", " + device() + ")";
  }

  private Object writeReplace() {
    return new SerialForm(this);
  }

  @SuppressWarnings("UnusedVariable") // Serialization finds this method by its signature.
  private void readObject(ObjectInputStream in) throws InvalidObjectException {
    throw new InvalidObjectException("a tensor is read through its serial form");
  }
}
