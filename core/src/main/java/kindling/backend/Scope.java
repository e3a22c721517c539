package kindling.backend;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One step on one thread. What is allocated in it, and not kept, is released when it closes. */
public final class Scope implements AutoCloseable {
  private static final ThreadLocal<@Nullable Scope> CURRENT = new ThreadLocal<>();

  private final @Nullable Scope outer = CURRENT.get();
  private final List<Storage> storages = new ArrayList<>();

  private Scope() {}

  public static Scope open() {
    Scope scope = new Scope();
    CURRENT.set(scope);
    return scope;
  }

  public static @Nullable Scope current() {
    return CURRENT.get();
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

  @Override
  public void close() {
    CURRENT.set(outer);
    for (Storage storage : storages) {
      if (!storage.isKept()) {
        storage.release();
      }
    }
    storages.clear();
  }
}
