package kindling.backend;

import kindling.DType;
import kindling.Device;
import kindling.Layout;
import org.jspecify.annotations.Nullable;

/**
 * The kernels of one device. Everything else is composed from these.
 *
 * <p>Callers have checked shapes, broadcast the operands to the output's shape and cast them to one
 * dtype. Operands may be any view. An output does not overlap an operand, unless it is that very
 * operand of an element-wise kernel. Half types compute in f32. A result's bits depend on the
 * operands' shapes and values alone.
 */
public interface Backend {
  Device device();

  Usage usage();

  /** Waits for the kernels that are queued, if the device queues any. */
  default void synchronize() {}

  /**
   * Throws what reading the view would: that it is stale, or depends on a refused value. It waits
   * only for a verdict that is still open.
   */
  void requireReadable(Strided x);

  /** A storage with unspecified contents, which belongs to the current {@link Scope}, if any. */
  Storage allocate(DType dtype, long count);

  default Strided allocate(DType dtype, long[] shape) {
    Layout layout = Layout.of(shape);
    return new Strided(allocate(dtype, layout.count()), layout);
  }

  /** Copies a CPU view to this device. */
  void upload(Strided host, Strided out);

  /** Copies from this device to a CPU view. */
  void download(Strided x, Strided host);

  void fill(Scalar value, Strided out);

  /** Copies, and casts to the output's dtype. */
  void copy(Strided x, Strided out);

  void map(Unary function, Strided x, Strided out);

  /** At least one operand is a view. A comparison's output is BOOL. No integer divisor is zero. */
  void map(Binary function, Operand a, Operand b, Strided out);

  /** A map by one of the rounded divisions or their remainders, with a divisor not yet checked. */
  void divide(Binary function, Strided a, Strided b, Strided out, Refusal byZero);

  void where(Strided condition, Operand a, Operand b, Strided out);

  /**
   * Reduces the axes from {@code from} up to {@code to}, which are not empty. The output may be I64
   * for any integer type and F32 for a half type.
   */
  void reduce(Reduce function, Strided x, int from, int to, Strided out);

  /** The I64 position of the first largest or smallest value on the last axis; NaN wins. */
  void argReduce(boolean largest, Strided x, Strided out);

  /**
   * Reads {@code x} at each position of {@code index}, with the coordinate on {@code axis} replaced
   * by the integer found there, into a dense output.
   */
  void gather(Strided x, int axis, Strided index, Strided out, Refusal outOfRange);

  /** The reverse of {@link #gather}: writes or adds, in row-major order of {@code index}. */
  void scatter(
      Strided source, int axis, Strided index, boolean add, Strided out, Refusal outOfRange);

  /** Casts to I64, and refuses what is not a whole number from zero up to the bound. */
  void toIndices(Strided x, long bound, Strided out, Refusal invalid);

  /**
   * The I64 coordinates {@code [n, rank]} of the true elements of a dense BOOL view, in row-major
   * order. The kernel allocates its result, whose size depends on the values.
   */
  Strided nonzero(Strided mask);

  /** {@code [..., m, k] x [..., k, n]}, plus an addend, into a dense {@code [..., m, n]}. */
  void gemm(Strided a, Strided b, @Nullable Strided addend, Strided out);

  void random(Draw draw, Strided out);

  /**
   * Runs work that does the same arithmetic, or an optimizer's step, on many tensors. The results
   * are those of just running it, but a GPU may do each operation for all the tensors in one
   * launch.
   */
  default void together(Runnable work) {
    work.run();
  }

  /** Use {@link GpuKernels#of}. */
  default @Nullable GpuKernels gpuKernels() {
    return null;
  }

  Orders orders();

  BatchNormKernels batchNorm();

  TiledAttentionKernels attention();

  Windows windows();

  /** The kernels that stand in for compositions of the ones above. */
  Fused fused();
}
