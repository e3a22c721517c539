package kindling.spark.tensor;

import java.lang.ref.WeakReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Remembers a value for as long as something else refers to it. */
final class WeakMemo<T> {
  private WeakReference<@Nullable T> remembered = new WeakReference<>(null);

  synchronized T get(Supplier<T> maker) {
    T value = remembered.get();
    return value == null ? set(maker.get()) : value;
  }

  synchronized T set(T value) {
    remembered = new WeakReference<>(value);
    return value;
  }
}
