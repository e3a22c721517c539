package kindling.backend;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.function.Predicate;
import java.util.function.Supplier;
import kindling.DType;
import org.jspecify.annotations.Nullable;

/** One step on one thread. What is allocated in it, and not kept, is released when it closes. */
public final class Scope implements AutoCloseable {
  private static final ThreadLocal<@Nullable Scope> CURRENT = new ThreadLocal<>();

  private final @Nullable Scope outer = CURRENT.get();
  private final List<Storage> storages = new ArrayList<>();

  /** The limit of {@link #within}, which scopes opened inside it share. */
  private @Nullable Budget budget = outer == null ? null : outer.budget;

  /** What this scope has taken from an outer scope's budget. */
  private long reserved;

  private static final class Budget {
    long left;
    boolean exceeded;

    Budget(long bytes) {
      left = bytes;
    }
  }

  private Scope() {}

  public static Scope open() {
    Scope scope = new Scope();
    CURRENT.set(scope);
    return scope;
  }

  public static @Nullable Scope current() {
    return CURRENT.get();
  }

  /**
   * The result of some work in this scope, or null if it was called off because it asked for more
   * than {@code bytes}.
   */
  public <T> @Nullable T within(long bytes, Supplier<T> work) {
    Budget before = budget;
    long reservedBefore = reserved;
    Budget own = new Budget(bytes);
    budget = own;
    try {
      T result = work.get();
      return own.exceeded ? null : result;
    } catch (RuntimeException e) {
      // Not by its type, since a layer may have wrapped the exception.
      if (own.exceeded) {
        return null;
      }
      throw e;
    } finally {
      budget = before;
      reserved = reservedBefore;
    }
  }

  /** A backend calls this before it allocates, so that work past its budget ends in time. */
  public void reserve(DType dtype, long count) {
    if (budget == null) {
      return;
    }
    if (count > budget.left / dtype.bytes()) {
      budget.exceeded = true;
      throw new CancellationException(
          "this pass needs too much memory, and is tried with fewer rows");
    }
    budget.left -= count * dtype.bytes();
    reserved += count * dtype.bytes();
  }

  public void add(Storage storage) {
    storages.add(storage);
  }

  /**
   * Makes the caller the only owner of a storage, to be released by hand. Returns false for one
   * that was allocated elsewhere, kept or already claimed, which somebody else may still read.
   */
  public boolean claim(Storage storage) {
    if (storage.isKept() || storages.lastIndexOf(storage) < 0) {
      return false;
    }
    storage.keep();
    return true;
  }

  /**
   * Makes a storage of this scope live as long as another scope does, or for good if there is none.
   */
  public void handOver(Storage storage, @Nullable Scope other) {
    if (storages.remove(storage) && other != null) {
      other.add(storage);
    }
  }

  /** The present moment, for {@link #releaseSince}. */
  public int mark() {
    return storages.size();
  }

  /** Releases now what was allocated after a mark, and is neither kept nor in use. */
  public void releaseSince(int mark, Predicate<Storage> inUse) {
    List<Storage> later = storages.subList(mark, storages.size());
    int left = 0;
    for (int i = 0; i < later.size(); i++) {
      Storage storage = later.get(i);
      if (storage.isKept() || inUse.test(storage)) {
        later.set(left++, storage);
        continue;
      }
      storage.release();
      if (budget != null) {
        long bytes = storage.count() * storage.dtype().bytes();
        budget.left += bytes;
        reserved -= bytes;
      }
    }
    later.subList(left, later.size()).clear();
  }

  @Override
  public void close() {
    CURRENT.set(outer);
    if (budget != null) {
      budget.left += reserved;
    }
    for (Storage storage : storages) {
      if (!storage.isKept()) {
        storage.release();
      }
    }
    storages.clear();
  }
}
