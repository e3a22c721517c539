package kindling.backend.cpu;

import java.lang.ref.SoftReference;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import kindling.DType;
import kindling.Layout;
import kindling.backend.Storage;
import kindling.backend.Strided;
import kindling.backend.cpu.threads.Threads;
import kindling.internal.OutOfLine;
import org.jspecify.annotations.Nullable;

/**
 * Weights that do not change for a while, with the packed copies that kernels have made of them.
 * Every pass and thread that works {@link #during} that time shares the copies. No result depends
 * on whether a copy was kept, so the garbage collector may take any that is not being read.
 */
public final class PackedWeights {
  private static final ThreadLocal<@Nullable PackedWeights> CURRENT = new ThreadLocal<>();
  private static final long HEAP = Runtime.getRuntime().maxMemory();

  /** Writes one of the parts of a packed copy, which share no element. */
  interface Packer {
    void pack(int part, float[] out);
  }

  /**
   * @param form tells apart the copies of one view
   */
  private record Key(Storage storage, Layout layout, Object form) {
    static Key of(Strided weight, Object form) {
      return new Key(weight.storage(), weight.layout(), form);
    }
  }

  private final Set<Storage> storages = new HashSet<>();
  private final Map<Key, SoftReference<Copy>> copies = new HashMap<>();
  private final long capacity;
  private final boolean lasting;
  private long bytes;
  private int users;

  private PackedWeights(List<Strided> weights, long capacity, boolean lasting) {
    weights.forEach(weight -> storages.add(weight.storage()));
    this.capacity = capacity;
    this.lasting = lasting;
  }

  /** For weights that never change. The copies take at most a quarter of the heap. */
  public static PackedWeights lasting(List<Strided> weights) {
    return new PackedWeights(weights, HEAP / 4, true);
  }

  /**
   * For one step or call. The copies go back to the pool whenever no thread is at work, and take at
   * most half of it.
   */
  public static PackedWeights brief(List<Strided> weights) {
    return new PackedWeights(weights, ArrayPool.CAPACITY / 2, false);
  }

  /** Runs some work on this thread. Within other such work, the outer one's copies serve. */
  public <T> T during(Supplier<T> work) {
    PackedWeights outer = CURRENT.get();
    if (outer != null && outer.storages.containsAll(storages)) {
      return work.get();
    }
    enter();
    CURRENT.set(this);
    try {
      return work.get();
    } finally {
      CURRENT.set(outer);
      leave();
    }
  }

  private synchronized void enter() {
    users++;
  }

  private synchronized void leave() {
    if (--users > 0 || lasting) {
      return;
    }
    for (SoftReference<Copy> each : copies.values()) {
      Copy copy = each.get();
      if (copy != null) {
        copy.packed.close();
      }
    }
    copies.clear();
    bytes = 0;
  }

  /** Whether {@link #pack} would keep a copy of about the weight's own size. */
  static boolean keeps(Strided weight, Object form) {
    PackedWeights current = CURRENT.get();
    return current != null
        && current.storages.contains(weight.storage())
        && OutOfLine.get(() -> current.hasPlace(Key.of(weight, form), weight.count()));
  }

  /** The kept copy of a weight, or else a new one. The caller closes it in either case. */
  static Dense<float[]> pack(Strided weight, Object form, int length, int parts, Packer packer) {
    PackedWeights current = CURRENT.get();
    Copy copy =
        current != null && current.storages.contains(weight.storage())
            ? OutOfLine.get(
                () -> current.find(Key.of(weight, form), weight.storage().version(), length, parts))
            : null;
    if (copy != null) {
      OutOfLine.run(() -> copy.complete(packer));
      return Dense.of(copy.packed.view);
    }
    Dense<float[]> own = Dense.allocate(DType.F32, length);
    Threads.forEach(parts, part -> packer.pack(part, own.values));
    return own;
  }

  private synchronized boolean hasPlace(Key key, long length) {
    return copies.containsKey(key) || bytes + length * Float.BYTES <= capacity;
  }

  /** A write to the weight, such as one by a user's layer, makes a new copy replace the old. */
  private synchronized @Nullable Copy find(Key key, int version, int length, int parts) {
    SoftReference<Copy> known = copies.get(key);
    Copy copy = known == null ? null : known.get();
    if ((copy == null || copy.version != version) && hasPlace(key, length)) {
      bytes += known == null ? (long) length * Float.BYTES : 0;
      copy = new Copy(version, length, parts);
      copies.put(key, new SoftReference<>(copy));
    }
    return copy;
  }

  /** Workers reach a layer at about the same time, so they share its parts among them. */
  private static final class Copy {
    private final int version;
    private final Dense<float[]> packed;
    private final Part[] parts;
    private final AtomicInteger claimed = new AtomicInteger();
    private volatile boolean whole;

    Copy(int version, int length, int count) {
      this.version = version;
      packed = Dense.allocate(DType.F32, length);
      parts = new Part[count];
      for (int i = 0; i < count; i++) {
        parts[i] = new Part(i);
      }
    }

    void complete(Packer packer) {
      if (whole) {
        return;
      }
      Threads.forEach(
          parts.length,
          unused -> {
            int next = claimed.getAndIncrement();
            if (next < parts.length) {
              parts[next].packOnce(packer, packed.values);
            }
          });
      // Waits for the other threads' parts, and packs any on which a thread has failed.
      for (Part part : parts) {
        part.packOnce(packer, packed.values);
      }
      whole = true;
    }
  }

  private static final class Part {
    private final int index;
    private boolean done;

    Part(int index) {
      this.index = index;
    }

    synchronized void packOnce(Packer packer, float[] out) {
      if (!done) {
        packer.pack(index, out);
        done = true;
      }
    }
  }
}
