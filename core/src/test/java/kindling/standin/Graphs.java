package kindling.standin;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.function.Supplier;

/** Turns the replay of steps as CUDA graphs on or off for some work. */
public final class Graphs {
  private static final String PROPERTY = "kindling.cuda.graphs";

  private Graphs() {}

  @CanIgnoreReturnValue
  public static <T> T allowed(boolean on, Supplier<T> work) {
    String before = System.setProperty(PROPERTY, Boolean.toString(on));
    try {
      return work.get();
    } finally {
      System.getProperties().compute(PROPERTY, (key, now) -> before);
    }
  }
}
