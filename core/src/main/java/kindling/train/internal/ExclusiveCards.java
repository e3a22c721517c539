package kindling.train.internal;

import java.util.concurrent.locks.LockSupport;
import kindling.Device;
import kindling.backend.cuda.Cuda;
import kindling.backend.cuda.CudaBackend;

/** GPUs in exclusive mode, which serve one process at a time. */
public final class ExclusiveCards {
  private static final int PAUSES = 100;
  private static final long PAUSE_NANOS = 1_000_000;

  private ExclusiveCards() {}

  public static boolean isExclusive(Device device) {
    return device.isCuda() && Cuda.backend(device.index()).isExclusive();
  }

  /**
   * Lets other processes use such a card, unless a reachable tensor is on it. Does nothing to any
   * other device.
   */
  public static void release(Device device) {
    if (!isExclusive(device)) {
      return;
    }
    CudaBackend backend = Cuda.backend(device.index());
    backend.emptyCache();
    if (backend.usage().live() > 0) {
      backend.reclaim();
      // Another thread frees what the collection has found, and on a busy machine it may be late.
      for (int pause = 0; pause < PAUSES && backend.usage().live() > 0; pause++) {
        LockSupport.parkNanos(PAUSE_NANOS);
      }
      backend.emptyCache();
    }
  }
}
