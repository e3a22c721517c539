package kindling.backend.cpu;

import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import kindling.DType;
import kindling.ShapeException;
import kindling.backend.Backend;
import kindling.backend.Storage;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

/** Elements in a heap array of their true width. A pooled array may be longer than the count. */
public final class CpuStorage extends Storage {
  /** The longest array that every JVM allocates. */
  public static final int MAX_COUNT = Integer.MAX_VALUE - 8;

  private final boolean pooled;

  /**
   * Weak, since the cleaner links all its entries: Spark would walk them whenever it sizes a
   * tensor, and add them to that size.
   */
  private final @Nullable WeakReference<Cleaner.Cleanable> entry;

  private @Nullable Object array;

  CpuStorage(DType dtype, long count, Object array, boolean pooled) {
    this(dtype, count, array, pooled, true);
  }

  private CpuStorage(DType dtype, long count, Object array, boolean pooled, boolean owned) {
    super(dtype, count);
    this.array = array;
    this.pooled = pooled;
    Cleaner.Cleanable counted = owned ? MemoryCounter.enter(this) : null;
    entry = counted == null ? null : new WeakReference<>(counted);
  }

  /** With unspecified contents if it comes from the pool. */
  static CpuStorage allocate(DType dtype, long count, boolean fromPool) {
    boolean pooled = fromPool && count >= ArrayPool.SMALLEST;
    Object array = pooled ? ArrayPool.SHARED.take(dtype, count) : newArray(dtype, count);
    return new CpuStorage(dtype, count, array, pooled);
  }

  /** Takes over an array that nobody else holds. */
  public static CpuStorage adopt(DType dtype, Object array) {
    return new CpuStorage(dtype, Array.getLength(array), array, false);
  }

  /** Shares an array of the kind that {@link #newArray} gives for the dtype. */
  public static CpuStorage wrap(DType dtype, Object array) {
    return new CpuStorage(dtype, Array.getLength(array), array, false, false);
  }

  public static Object newArray(DType dtype, long count) {
    if (count > MAX_COUNT) {
      throw new ShapeException(
          "a CPU tensor holds at most "
              + MAX_COUNT
              + " elements, not "
              + count
              + "; use a DistributedTensor");
    }
    return switch (dtype) {
      case BOOL, U8 -> new byte[(int) count];
      case F16, BF16 -> new short[(int) count];
      case I32, U32 -> new int[(int) count];
      case I64 -> new long[(int) count];
      case F32 -> new float[(int) count];
      case F64 -> new double[(int) count];
    };
  }

  /** The array behind a view that is on the CPU. */
  public static Object array(Strided view) {
    CpuStorage storage = (CpuStorage) view.storage();
    Object array = storage.array;
    if (array == null) {
      throw stale();
    }
    return array;
  }

  @Override
  public Backend backend() {
    return CpuBackend.INSTANCE;
  }

  @Override
  public void release() {
    Object released = array;
    array = null;
    Cleaner.Cleanable counted = entry == null ? null : entry.get();
    if (counted != null) {
      counted.clean();
    }
    if (released != null && pooled) {
      ArrayPool.SHARED.give(dtype(), released);
    }
  }

  /** One array may have been wrapped twice. */
  @Override
  public boolean sharesBuffer(Storage other) {
    return other instanceof CpuStorage cpu && array != null && array.equals(cpu.array);
  }
}
