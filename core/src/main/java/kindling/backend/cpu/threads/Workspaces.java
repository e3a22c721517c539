package kindling.backend.cpu.threads;

import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Large working buffers that kernels borrow and give back. The number that is kept follows the
 * cores, and not the threads that have ever run a kernel.
 */
public final class Workspaces<T> {
  private static final int SLOTS = 2 * Runtime.getRuntime().availableProcessors();

  /** Keeps each slot on a cache line of its own. */
  private static final int SPACING = 32;

  private final AtomicReferenceArray<@Nullable T> idle =
      new AtomicReferenceArray<>(SLOTS * SPACING);
  private final Supplier<T> factory;

  public Workspaces(Supplier<T> factory) {
    this.factory = factory;
  }

  public T borrow() {
    for (int i = 0, slot = ownSlot(); i < SLOTS; i++, slot = next(slot)) {
      T found = idle.get(slot);
      if (found != null && idle.compareAndSet(slot, found, null)) {
        return found;
      }
    }
    return factory.get();
  }

  /** Drops the workspace if every slot is full. */
  public void giveBack(T workspace) {
    for (int i = 0, slot = ownSlot(); i < SLOTS; i++, slot = next(slot)) {
      if (idle.get(slot) == null && idle.compareAndSet(slot, null, workspace)) {
        return;
      }
    }
  }

  /** A thread always looks here first, so it tends to get the buffers that are in its cache. */
  private static int ownSlot() {
    return Math.floorMod(System.identityHashCode(Thread.currentThread()), SLOTS) * SPACING;
  }

  private static int next(int slot) {
    return slot + SPACING == SLOTS * SPACING ? 0 : slot + SPACING;
  }
}
