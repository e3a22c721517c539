package kindling.backend.cuda;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.concurrent.atomic.AtomicInteger;
import kindling.DType;

/**
 * A block of a card's memory, which goes back to the allocator when its last holder drops it.
 * Beside a storage, work that is not yet on the stream may hold it.
 */
final class Lease {
  private final Allocator allocator;
  private final Allocator.Block block;
  private final long address;
  private final AtomicInteger holders = new AtomicInteger(1);

  Lease(Allocator allocator, DType dtype, long count) {
    this.allocator = allocator;
    block = allocator.take(dtype, count);
    address = block.address;
  }

  long address() {
    return address;
  }

  /** The caller must know of another holder. */
  @CanIgnoreReturnValue
  Lease hold() {
    holders.incrementAndGet();
    return this;
  }

  void drop() {
    if (holders.decrementAndGet() == 0) {
      allocator.give(block);
    }
  }
}
