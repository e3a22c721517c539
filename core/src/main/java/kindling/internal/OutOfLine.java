package kindling.internal;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.function.Supplier;

/**
 * Calls that the JIT does not inline. It otherwise compiles a kernel's whole dispatch again into
 * each method above it, which takes a core from a fit for seconds. And where it inlines several
 * long vector loops into one method, it may box their vectors for good. Such a call costs a few
 * nanoseconds.
 */
public final class OutOfLine {
  /** The JIT sees through a handle only if it is a constant, and an array's element is none. */
  private static final MethodHandle[] HANDLES = {
    find(Runnable.class), find(Supplier.class), find(Loop.class)
  };

  /** A loop over n elements. */
  public interface Loop {
    void run(float[] x, int xAt, float[] out, int at, int n);
  }

  private OutOfLine() {}

  private static MethodHandle find(Class<?> functional) {
    try {
      return MethodHandles.lookup().unreflect(functional.getMethods()[0]);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(functional.getName(), e);
    }
  }

  public static void run(Runnable work) {
    try {
      HANDLES[0].invokeExact(work);
    } catch (Throwable e) {
      throw OutOfLine.<RuntimeException>asItIs(e);
    }
  }

  @SuppressWarnings("unchecked") // It is what the supplier gave.
  public static <T> T get(Supplier<T> work) {
    try {
      return (T) (Object) HANDLES[1].invokeExact(work);
    } catch (Throwable e) {
      throw OutOfLine.<RuntimeException>asItIs(e);
    }
  }

  public static void run(Loop loop, float[] x, int xAt, float[] out, int at, int n) {
    try {
      HANDLES[2].invokeExact(loop, x, xAt, out, at, n);
    } catch (Throwable e) {
      throw OutOfLine.<RuntimeException>asItIs(e);
    }
  }

  /** A layer in Scala may throw a checked exception, which must pass as in a plain call. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  private static <E extends Throwable> E asItIs(Throwable e) throws E {
    throw (E) e;
  }
}
