package kindling.spark.tensor.internal.lineage;

import java.lang.ref.WeakReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Remembers a value for as long as something else refers to it. */
public final class WeakMemo<T> {
  private WeakReference<@Nullable T> remembered = new WeakReference<>(null);

  public synchronized T get(Supplier<T> maker) {
    T value = remembered.get();
    return value == null ? set(maker.get()) : value;
  }

  public synchronized T set(T value) {
    remembered = new WeakReference<>(value);
    return value;
  }
}
