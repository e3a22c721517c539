package kindling.backend.cuda;

import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Stream;
import kindling.DType;
import kindling.DeviceException;
import kindling.backend.Scope;
import kindling.backend.Usage;
import org.jspecify.annotations.Nullable;

/**
 * A card's memory. It comes from the driver in segments, which are kept, because the driver's own
 * allocation costs more than most kernels, and its freeing waits for the card. A tensor gets the
 * smallest free block that holds it, cut to size, and free neighbours merge again. Work is on one
 * stream, so a block can be handed out again at once: its next user runs after its last.
 */
final class Allocator {
  /** Off, each tensor has its exact bounds, for a memory checker. */
  private static final boolean CACHING =
      Boolean.parseBoolean(System.getProperty("kindling.cuda.cache", "true"));

  private static final long SMALLEST = 512;

  /** The pauses double, from a millisecond, while the cleaner frees what the collector found. */
  private static final int PAUSES = 9;

  /** Dead tensors are looked for before they take more than one such part of the card. */
  private static final int GARBAGE_PARTS = 8;

  private static final Comparator<Block> BY_SIZE =
      Comparator.<Block>comparingLong(block -> block.bytes)
          .thenComparingLong(block -> block.address);

  private final Card card;
  private final Supplier<Driver.Context> context;

  /** Small blocks have segments of their own, so that none of them pins a large segment. */
  private final long smallLimit;

  private final NavigableSet<Block> freeSmall = new TreeSet<>(BY_SIZE);
  private final NavigableSet<Block> freeLarge = new TreeSet<>(BY_SIZE);
  private long live;
  private long cached;
  private long peak;
  private long requests;
  private long hits;

  /** How much was live after the last collection. */
  private long survived;

  /** A part of a segment. Guarded by the allocator. */
  static final class Block {
    final long address;
    private final boolean small;
    private long bytes;
    private boolean free;
    private @Nullable Block previous;
    private @Nullable Block next;

    private Block(long address, long bytes, boolean small) {
      this.address = address;
      this.bytes = bytes;
      this.small = small;
    }

    private void precede(@Nullable Block other) {
      next = other;
      if (other != null) {
        other.previous = this;
      }
    }
  }

  Allocator(Card card, Supplier<Driver.Context> context) {
    this.card = card;
    this.context = context;
    smallLimit = CACHING ? Math.min(1 << 20, Long.highestOneBit(card.bytes()) >> 12) : 0;
  }

  Block take(DType dtype, long count) {
    if (count > card.bytes() / dtype.bytes()) {
      throw outOfMemory((double) count * dtype.bytes());
    }
    long bytes = roundedUp(count * dtype.bytes(), SMALLEST);
    // What a step allocates comes back when the step ends, however much it is.
    if (Scope.current() == null && isCollectionDue()) {
      collect();
    }
    Block block = reuseOrAllocate(bytes, segmentFor(bytes));
    for (int attempt = 0; block == null && attempt <= PAUSES; attempt++) {
      if (attempt == 1) {
        collect();
      } else if (attempt > 1) {
        pause(1L << (attempt - 1));
      }
      block = squeeze(bytes);
    }
    if (block == null) {
      throw outOfMemory((double) bytes);
    }
    return block;
  }

  private synchronized boolean isCollectionDue() {
    survived = Math.min(survived, live);
    return live - survived > Math.max(survived, card.bytes() / GARBAGE_PARTS);
  }

  /** Tensors are small on the heap, so the collector has no reason of its own to run. */
  void collect() {
    CudaStorage.collectGarbage();
    long before;
    int pauses = 0;
    do {
      before = usage().live();
      pause(2);
    } while (usage().live() < before && ++pauses < PAUSES);
    synchronized (this) {
      survived = live;
    }
  }

  private static void pause(long millis) {
    // An interrupted thread would not wait at all.
    boolean interrupted = Thread.interrupted();
    try {
      Thread.sleep(millis);
    } catch (InterruptedException e) {
      interrupted = true;
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Gives up the cache, and then the rounding, if that is what it takes. */
  private synchronized @Nullable Block squeeze(long bytes) {
    Block block = reuseOrAllocate(bytes, segmentFor(bytes));
    if (block == null) {
      emptyCache();
      block = reuseOrAllocate(bytes, segmentFor(bytes));
    }
    return block == null ? reuseOrAllocate(bytes, bytes) : block;
  }

  private static long roundedUp(long bytes, long step) {
    return CACHING ? Launch.ceilDiv(bytes, step) * step : bytes;
  }

  /**
   * Large segments have eight sizes for each power of two, so that a slightly larger batch fits
   * too.
   */
  private long segmentFor(long bytes) {
    return bytes <= smallLimit
        ? 2 * smallLimit
        : roundedUp(bytes, Math.max(SMALLEST, Long.highestOneBit(bytes) / 8));
  }

  private NavigableSet<Block> pool(boolean small) {
    return small ? freeSmall : freeLarge;
  }

  private synchronized @Nullable Block reuseOrAllocate(long bytes, long segment) {
    boolean small = bytes <= smallLimit;
    Block block = pool(small).ceiling(new Block(Long.MIN_VALUE, bytes, small));
    if (block != null) {
      unshelve(block);
      hits++;
    } else {
      long address = context.get().allocate(segment);
      if (address == 0) {
        return null;
      }
      block = new Block(address, segment, small);
    }
    if (block.bytes - bytes > (small ? 0 : smallLimit)) {
      Block rest = new Block(block.address + bytes, block.bytes - bytes, small);
      block.bytes = bytes;
      rest.precede(block.next);
      block.precede(rest);
      shelve(rest);
    }
    requests++;
    live += block.bytes;
    peak = Math.max(peak, live);
    return block;
  }

  private void shelve(Block block) {
    block.free = true;
    cached += block.bytes;
    pool(block.small).add(block);
  }

  private void unshelve(Block block) {
    block.free = false;
    cached -= block.bytes;
    pool(block.small).remove(block);
  }

  synchronized void give(Block block) {
    live -= block.bytes;
    Block after = block.next;
    if (after != null && after.free) {
      unshelve(after);
      block.bytes += after.bytes;
      block.precede(after.next);
    }
    Block before = block.previous;
    if (before != null && before.free) {
      unshelve(before);
      before.bytes += block.bytes;
      before.precede(block.next);
      shelve(before);
    } else {
      shelve(block);
    }
    if (!CACHING) {
      emptyCache();
    }
  }

  /** Frees the segments of which no part is in use. */
  synchronized void emptyCache() {
    List<Block> whole =
        Stream.concat(freeSmall.stream(), freeLarge.stream())
            .filter(block -> block.previous == null && block.next == null)
            .toList();
    if (!whole.isEmpty()) {
      context.get().synchronize();
    }
    for (Block segment : whole) {
      unshelve(segment);
      context.get().free(segment.address);
    }
  }

  /** Runs the work if the allocator has no memory at all, and takes none meanwhile. */
  synchronized void ifUnused(Runnable work) {
    if (live + cached == 0) {
      work.run();
    }
  }

  synchronized Usage usage() {
    return new Usage(live, cached, peak, requests, hits);
  }

  synchronized long availableBytes() {
    return context.get().freeBytes() + cached;
  }

  private synchronized DeviceException outOfMemory(double wanted) {
    return new DeviceException(
        card.device()
            + " is out of memory: a tensor needs "
            + size(wanted)
            + ", tensors hold "
            + size((double) live)
            + ", and "
            + size((double) availableBytes())
            + " of the card's "
            + size((double) card.bytes())
            + " are free; use smaller batches, or let go of tensors (-XX:+DisableExplicitGC keeps dead ones from being freed)");
  }

  private static String size(double bytes) {
    return String.format(Locale.ROOT, "%,.1f MiB", bytes / (1 << 20));
  }
}
