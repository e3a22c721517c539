package kindling.tensor.internal.linalg;

/** The plane rotation that maps {@code (x, y)} to {@code (length, 0)}. */
record Givens(double cos, double sin, double length) {
  private static final double TINY = 0x1p-480;

  /** For arguments whose squares do not overflow. */
  static Givens of(double x, double y) {
    if (y == 0) {
      return new Givens(1, 0, x);
    }
    double scale = Math.abs(x) + Math.abs(y) < TINY ? 0x1p600 : 1;
    double a = x * scale;
    double b = y * scale;
    double length = Math.sqrt(a * a + b * b);
    return new Givens(a / length, b / length, length / scale);
  }
}
