package kindling.backend.cpu;

import org.jspecify.annotations.Nullable;

/**
 * The start of what {@link RadixSort} gives, for rows of one length. A heap holds the best so far,
 * so that most elements cost one comparison. For one thread.
 */
final class Selection {
  private final boolean descending;
  private final long[] keys;

  /** Positions. The root is the one that comes last in the order. */
  private final int[] heap;

  private @Nullable RadixSort sort;
  private long[] sorted = {};

  /** The count is from one to the length. */
  Selection(int length, int count, boolean descending) {
    this.descending = descending;
    keys = new long[length];
    heap = new int[count];
  }

  void positions(Object run, int from, long[] out, int at) {
    RadixSort.readKeys(run, from, descending, keys);
    int count = heap.length;
    for (int i = count - 1; i >= 0; i--) sink(i, i, count);
    long last = keys[heap[0]];
    // A row in random order needs fewer. One that is nearly in reverse is sooner sorted.
    int replacements = 16 + keys.length / 8;
    for (int i = count; i < keys.length; i++) {
      if (keys[i] < last) {
        if (--replacements < 0) {
          sortAll(run, from, out, at);
          return;
        }
        sink(i, 0, count);
        last = keys[heap[0]];
      }
    }
    for (int size = count - 1; size >= 0; size--) {
      out[at + size] = heap[0];
      sink(heap[size], 0, size);
    }
  }

  private void sortAll(Object run, int from, long[] out, int at) {
    if (sort == null) {
      sort = new RadixSort(keys.length, descending);
      sorted = new long[keys.length];
    }
    sort.positions(run, from, sorted, 0);
    System.arraycopy(sorted, 0, out, at, heap.length);
  }

  /** Puts a position at {@code place} in the heap, or as far below as it belongs. */
  private void sink(int position, int place, int size) {
    while (place < size / 2) {
      int child = 2 * place + 1;
      if (child + 1 < size && follows(heap[child + 1], heap[child])) {
        child++;
      }
      if (!follows(heap[child], position)) {
        break;
      }
      heap[place] = heap[child];
      place = child;
    }
    heap[place] = position;
  }

  private boolean follows(int a, int b) {
    return keys[a] > keys[b] || (keys[a] == keys[b] && a > b);
  }
}
