package kindling.tensor.internal;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import kindling.DType;
import kindling.Device;
import kindling.Layout;
import kindling.backend.Backends;
import kindling.backend.Binary;
import kindling.backend.Fused;
import kindling.backend.Strided;
import kindling.backend.cpu.CpuStorage;
import kindling.tensor.Tensor;

/**
 * The memory behind tensors, for code that moves them between machines and must not copy. Nothing
 * here records a gradient.
 */
public final class TensorMemory {
  /** The most elements that a tensor on the CPU holds. */
  public static final long MAX_ELEMENTS = CpuStorage.MAX_COUNT;

  private TensorMemory() {}

  /** A tensor with unspecified contents. */
  public static Tensor allocate(Device device, DType dtype, long... shape) {
    return TENSORS.tensor(Backends.of(device).allocate(dtype, shape));
  }

  /** The primitive array in which a CPU tensor lies, from its layout's offset on. */
  public static Object array(Tensor tensor) {
    return CpuStorage.array(TENSORS.data(tensor));
  }

  /** A vector that is a view of a primitive array. */
  public static Tensor wrap(DType dtype, Object array, long offset, long count) {
    Layout layout = Layout.strided(new long[] {count}, new long[] {1}, offset);
    return TENSORS.tensor(new Strided(CpuStorage.wrap(dtype, array), layout));
  }

  /** A vector that is a view of consecutive elements of a contiguous tensor. */
  public static Tensor flatView(Tensor dense, long start, long count) {
    Strided data = TENSORS.data(dense);
    return TENSORS.tensor(
        data.with(new long[] {count}, new long[] {1}, data.layout().offset() + start));
  }

  /** A view of {@code count} positions of an axis, {@code step} apart, which may be negative. */
  public static Tensor steppedView(Tensor tensor, int axis, long start, long count, long step) {
    return TENSORS.tensor(TENSORS.data(tensor).slice(axis, start, count, step));
  }

  /** Whether the tensor takes up all of its storage, so that holding it holds nothing else. */
  public static boolean fillsStorage(Tensor tensor) {
    return TENSORS.data(tensor).isWhole();
  }

  /** How often the tensor's storage has been written to. */
  public static long writeCount(Tensor tensor) {
    return Integer.toUnsignedLong(TENSORS.data(tensor).storage().version());
  }

  /**
   * Writes {@code a + b} to {@code place}. All three are dense, with one shape, dtype and device.
   *
   * @return true if that has shown every sum to be finite; false leaves it open
   */
  public static boolean addAndCheck(Tensor place, Tensor a, Tensor b) {
    Strided out = TENSORS.data(place);
    Fused fused = out.backend().fused();
    if (fused.takesGradient(out)) {
      return fused.addAndCheck(TENSORS.data(a), TENSORS.data(b), out);
    }
    out.backend().map(Binary.ADD, TENSORS.data(a), TENSORS.data(b), out);
    return Double.isFinite(place.sum().item());
  }

  /** Copies a tensor on the CPU into a contiguous one on a GPU, with no buffer on the card. */
  public static void upload(Tensor host, Tensor place) {
    Strided out = TENSORS.data(place);
    out.backend().upload(TENSORS.data(host), out);
  }

  /** Frees the tensor's storage now. Any later use throws. */
  public static void release(Tensor tensor) {
    TENSORS.data(tensor).storage().release();
  }
}
