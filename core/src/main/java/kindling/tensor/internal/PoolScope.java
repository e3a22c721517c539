package kindling.tensor.internal;

import kindling.backend.Scope;

/**
 * While it is open, this thread's new tensors come from the pool. They go back when it closes,
 * unless {@code keep()} was called on them.
 */
public final class PoolScope implements AutoCloseable {
  private final Scope scope = Scope.open();

  private PoolScope() {}

  public static PoolScope open() {
    return new PoolScope();
  }

  @Override
  public void close() {
    scope.close();
  }
}
