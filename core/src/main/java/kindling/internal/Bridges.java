package kindling.internal;

import java.lang.reflect.Constructor;

/** Lets a higher package reach what a lower one keeps package-private, without making it API. */
public final class Bridges {
  private Bridges() {}

  /** Creates the package-private class called {@code name} that lies beside {@code neighbour}. */
  public static <T> T open(Class<T> bridge, Class<?> neighbour, String name) {
    try {
      Constructor<?> constructor =
          Class.forName(neighbour.getPackageName() + "." + name, true, neighbour.getClassLoader())
              .getDeclaredConstructor();
      constructor.setAccessible(true);
      return bridge.cast(constructor.newInstance());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Kindling's jar lacks " + name, e);
    }
  }
}
