package kindling.backend.cpu;

import java.lang.reflect.Array;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import kindling.DType;
import kindling.backend.Usage;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the arrays that finished steps have released, so that the next step need not allocate or
 * zero them.
 */
final class ArrayPool {
  static final long CAPACITY = Runtime.getRuntime().maxMemory() / 8;

  static final ArrayPool SHARED = new ArrayPool(CAPACITY);

  /** Below this the allocator is as quick as the pool. */
  static final int SMALLEST = 128;

  /** A request may get an array from so many shelves above its own: up to half as long again. */
  private static final int LARGER_SHELVES = 4;

  private final long capacity;

  /** The shelves that were used least recently come first. None is empty. */
  private final Map<Long, Shelf> shelves = new LinkedHashMap<>(16, 0.75f, true);

  private long bytes;
  private long requests;
  private long hits;

  /** Arrays of one dtype and length, which take {@code bytes} each. */
  private record Shelf(long bytes, Deque<Object> arrays) {}

  ArrayPool(long capacity) {
    this.capacity = capacity;
  }

  /** An odd factor keeps keys distinct, and spreads lengths whose low bits are all zero. */
  @SuppressWarnings("EnumOrdinal") // Never stored.
  private static long key(DType dtype, long length) {
    return ((long) dtype.ordinal() << Integer.SIZE | length) * 0x9E3779B97F4A7C15L;
  }

  /** An array of at least {@code count} elements with unspecified contents. */
  Object take(DType dtype, long count) {
    Object array = count > CpuStorage.MAX_COUNT ? null : stored(dtype, rounded(count));
    return array != null ? array : CpuStorage.newArray(dtype, rounded(count));
  }

  private synchronized @Nullable Object stored(DType dtype, long shortest) {
    requests++;
    long length = shortest;
    for (int i = 0; i <= LARGER_SHELVES; i++, length = rounded(length + 1)) {
      Shelf shelf = shelves.get(key(dtype, length));
      if (shelf != null) {
        hits++;
        return remove(key(dtype, length), shelf);
      }
    }
    return null;
  }

  private Object remove(long key, Shelf shelf) {
    bytes -= shelf.bytes;
    if (shelf.arrays.size() == 1) {
      shelves.remove(key);
    }
    return shelf.arrays.pop();
  }

  synchronized void give(DType dtype, Object array) {
    long length = Array.getLength(array);
    long size = length * dtype.bytes();
    if (size > capacity) {
      return;
    }
    while (bytes + size > capacity) {
      Map.Entry<Long, Shelf> oldest = shelves.entrySet().iterator().next();
      Object unused = remove(oldest.getKey(), oldest.getValue());
    }
    shelves
        .computeIfAbsent(key(dtype, length), unused -> new Shelf(size, new ArrayDeque<>()))
        .arrays
        .push(array);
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
