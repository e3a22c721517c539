package kindling.backend.cpu;

import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicLong;
import kindling.backend.Storage;
import org.jspecify.annotations.Nullable;

/** Counts the bytes of storage that have been neither released nor collected. */
final class MemoryCounter {
  /**
   * Smaller buffers are not counted: tracking one would cost more than the operation that fills it.
   */
  private static final long SMALLEST_BYTES = 256;

  private static final Cleaner CLEANER = Cleaner.create();
  private static final AtomicLong LIVE = new AtomicLong();
  private static final AtomicLong PEAK = new AtomicLong();

  private MemoryCounter() {}

  /**
   * Starts to count a storage. Returns the action that stops counting it on release, or null if it
   * is too small to count.
   */
  static Cleaner.@Nullable Cleanable enter(Storage storage) {
    long bytes = storage.count() * storage.dtype().bytes();
    if (bytes < SMALLEST_BYTES) {
      return null;
    }
    PEAK.accumulateAndGet(LIVE.addAndGet(bytes), Math::max);
    return CLEANER.register(storage, () -> LIVE.addAndGet(-bytes));
  }

  static long live() {
    return LIVE.get();
  }

  static long peak() {
    return PEAK.get();
  }
}
