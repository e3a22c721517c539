package kindling.internal;

import java.lang.reflect.Constructor;

/** Lets a higher package reach what a lower one keeps package-private, without making it API. */
public final class Accessors {
  private Accessors() {}

  /** Creates the package-private class called {@code name} that lies beside {@code neighbour}. */
  public static <T> T open(Class<T> access, Class<?> neighbour, String name) {
    return open(access, neighbour.getPackageName() + "." + name);
  }

  /** Creates the class that has this full name. */
  public static <T> T open(Class<T> access, String name) {
    try {
      Constructor<?> constructor =
          Class.forName(name, true, access.getClassLoader()).getDeclaredConstructor();
      constructor.setAccessible(true);
      return access.cast(constructor.newInstance());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Kindling's jar lacks " + name, e);
    }
  }
}
