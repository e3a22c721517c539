package kindling.internal;

/** Numbers as error messages show them. */
public final class Numbers {
  private Numbers() {}

  /** A whole number without its ".0". */
  public static String text(double value) {
    return value == Math.rint(value) && Math.abs(value) < 1e15
        ? Long.toString((long) value)
        : Double.toString(value);
  }
}
