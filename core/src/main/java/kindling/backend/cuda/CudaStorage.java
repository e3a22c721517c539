package kindling.backend.cuda;

import java.lang.ref.Cleaner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import kindling.DType;
import kindling.backend.Storage;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

/** Elements in a card's memory, which it lets go of when it is released or collected. */
final class CudaStorage extends Storage {
  private static final Cleaner CLEANER = Cleaner.create();

  /** Null if there are no elements. */
  final @Nullable Lease lease;

  private final CudaBackend backend;
  private final Cleaner.@Nullable Cleanable cleanable;
  private volatile boolean released;

  /** The checks on which these elements depend. Guarded by the {@link Gpu}. */
  Faults.@Nullable Doubt doubt;

  /** Takes over one hold of the lease. */
  CudaStorage(CudaBackend backend, @Nullable Lease lease, DType dtype, long count) {
    super(dtype, count);
    this.backend = backend;
    this.lease = lease;
    cleanable = lease == null ? null : CLEANER.register(this, lease::drop);
  }

  static CudaStorage of(Strided view) {
    return (CudaStorage) view.storage();
  }

  /** The address of a view's first element. It is good while the storage is reachable. */
  static long address(Strided view) {
    CudaStorage storage = of(view);
    if (storage.released) {
      throw stale();
    }
    return (storage.lease == null ? 0 : storage.lease.address())
        + view.layout().offset() * view.dtype().bytes();
  }

  /** Notes that a kernel writes the view, from operands with this doubt. */
  static void written(Strided view, Faults.@Nullable Doubt doubt) {
    CudaStorage storage = of(view);
    storage.doubt = view.isWhole() ? doubt : Faults.join(storage.doubt, doubt);
  }

  /** A new handle on the same memory, which somebody else must be holding. */
  CudaStorage again() {
    return new CudaStorage(backend, lease == null ? null : lease.hold(), dtype(), count());
  }

  boolean isReleased() {
    return released;
  }

  @Override
  public CudaBackend backend() {
    return backend;
  }

  @Override
  public void release() {
    released = true;
    if (cleanable != null) {
      cleanable.clean();
    }
  }

  /**
   * Returns once the cleaner has begun on what a collection found, or after a second without one.
   */
  static void collectGarbage() {
    CompletableFuture<Boolean> begun = new CompletableFuture<>();
    CLEANER.register(new Object(), () -> begun.complete(true));
    System.gc();
    begun.completeOnTimeout(false, 1, TimeUnit.SECONDS).join();
  }
}
