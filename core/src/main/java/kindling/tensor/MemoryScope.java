package kindling.tensor;

import kindling.KindlingException;
import kindling.backend.Scope;

/**
 * While a scope is open, its thread's new tensors come from a pool, as they do in a training step.
 * That spares a loop the time to clear and to collect them. They go back when the scope closes, and
 * any later use throws, unless {@link Tensor#keep} was called on them.
 *
 * <pre>{@code
 * try (MemoryScope scope = MemoryScope.open()) {
 *   total.addInPlace(x.mul(y).exp());
 * }
 * }</pre>
 */
public final class MemoryScope implements AutoCloseable {
  private final Scope scope = Scope.open();
  private boolean closed;

  private MemoryScope() {}

  public static MemoryScope open() {
    return new MemoryScope();
  }

  /** Does nothing the second time. */
  @Override
  public void close() {
    if (closed) {
      return;
    }
    if (!scope.equals(Scope.current())) {
      throw new KindlingException(
          "a MemoryScope must be closed by the thread that opened it, after the scopes inside it;"
              + " use try-with-resources");
    }
    closed = true;
    scope.close();
  }
}
