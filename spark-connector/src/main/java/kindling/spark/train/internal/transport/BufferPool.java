package kindling.spark.train.internal.transport;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;

/**
 * Buffers that the operating system reads and writes with no copy in between. One that never comes
 * back is just collected.
 */
final class BufferPool {
  /** Smaller and larger frames live on the heap. */
  private static final int LEAST_BYTES = 4 << 10;

  private static final int MOST_BYTES = 256 << 10;

  /** By capacity, which is a power of two. */
  private final Map<Integer, Deque<ByteBuffer>> free = new ConcurrentHashMap<>();

  ByteBuffer take(int bytes) {
    if (bytes < LEAST_BYTES || bytes > MOST_BYTES) {
      return ByteBuffer.allocate(bytes);
    }
    int capacity = Integer.highestOneBit(2 * bytes - 1);
    ByteBuffer used = ofCapacity(capacity).poll();
    return (used == null ? ByteBuffer.allocateDirect(capacity) : used.clear())
        .order(ByteOrder.BIG_ENDIAN)
        .limit(bytes);
  }

  void give(ByteBuffer buffer) {
    if (buffer.isDirect()) {
      ofCapacity(buffer.capacity()).push(buffer);
    }
  }

  private Deque<ByteBuffer> ofCapacity(int capacity) {
    return free.computeIfAbsent(capacity, unused -> new ConcurrentLinkedDeque<>());
  }
}
