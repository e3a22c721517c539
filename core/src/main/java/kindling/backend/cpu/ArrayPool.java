package kindling.backend.cpu;

import java.lang.reflect.Array;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import kindling.DType;
import kindling.backend.Usage;

/**
 * Keeps the arrays that finished steps have released, so that the next step need not allocate or
 * zero them.
 */
final class ArrayPool {
  static final ArrayPool SHARED = new ArrayPool(Runtime.getRuntime().maxMemory() / 8);

  /** Below this the allocator is as quick as the pool. */
  static final int SMALLEST = 128;

  private final long capacity;
  private final Map<Shelf, Deque<Object>> shelves = new HashMap<>();
  private long bytes;
  private long requests;
  private long hits;

  private record Shelf(DType dtype, long length) {}

  ArrayPool(long capacity) {
    this.capacity = capacity;
  }

  /** An array of at least {@code count} elements with unspecified contents. */
  Object take(DType dtype, long count) {
    long length = rounded(count);
    synchronized (this) {
      requests++;
      Deque<Object> shelf = shelves.get(new Shelf(dtype, length));
      if (shelf != null && !shelf.isEmpty()) {
        bytes -= length * dtype.bytes();
        hits++;
        return shelf.pop();
      }
    }
    return CpuStorage.newArray(dtype, length);
  }

  synchronized void give(DType dtype, Object array) {
    long length = Array.getLength(array);
    long size = length * dtype.bytes();
    if (size > capacity) {
      return;
    }
    if (bytes + size > capacity) {
      // Empty the pool when it is full. That also gets rid of sizes that are no longer in use.
      shelves.clear();
      bytes = 0;
    }
    shelves.computeIfAbsent(new Shelf(dtype, length), shelf -> new ArrayDeque<>()).push(array);
    bytes += size;
  }

  synchronized Usage usage() {
    return new Usage(MemoryCounter.live(), bytes, MemoryCounter.peak(), requests, hits);
  }

  /** Eight lengths for each power of two, so that batches of varying size share arrays. */
  private static long rounded(long count) {
    long step = Math.max(1, Long.highestOneBit(count) / 8);
    long length = (count + step - 1) / step * step;
    return length > CpuStorage.MAX_COUNT || length < 0 ? count : length;
  }
}
