package kindling.backend;

import java.util.Locale;
import java.util.function.Supplier;
import kindling.KindlingException;
import org.jspecify.annotations.Nullable;

/** Turns a lack of heap into an error that says what did not fit, and which setting helps. */
public final class Heap {
  private Heap() {}

  /** Refuses at once what exceeds the whole heap. {@code what} is the subject of the message. */
  public static <T> T allocate(String what, double bytes, Supplier<T> allocation) {
    if (bytes > Runtime.getRuntime().maxMemory()) {
      throw tooSmall(what + " (" + size(bytes) + ")", null);
    }
    try {
      return allocation.get();
    } catch (OutOfMemoryError e) {
      throw tooSmall(what, e);
    }
  }

  /** For an allocation whose size is not known beforehand, or that may be on a GPU. */
  public static <T> T allocate(String what, Supplier<T> allocation) {
    return allocate(what, 0, allocation);
  }

  public static KindlingException tooSmall(String what, @Nullable OutOfMemoryError cause) {
    return new KindlingException(
        "this JVM's heap of "
            + size((double) Runtime.getRuntime().maxMemory())
            + " has no room for "
            + what
            + "; raise it with -Xmx or, on Spark, with --driver-memory and --executor-memory",
        cause);
  }

  private static String size(double bytes) {
    return bytes < 1 << 30
        ? String.format(Locale.ROOT, "%.0f MiB", bytes / (1 << 20))
        : String.format(Locale.ROOT, "%.1f GiB", bytes / (1 << 30));
  }
}
