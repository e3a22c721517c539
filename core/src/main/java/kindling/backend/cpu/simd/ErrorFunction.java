package kindling.backend.cpu.simd;

/** The error function in f64, which Java lacks, good to about 1e-15. */
public final class ErrorFunction {
  private static final double ROOT_PI = Math.sqrt(Math.PI);
  private static final double ROOT_HALF = Math.sqrt(0.5);

  /** The series converges quickly below this, and the continued fraction above it. */
  private static final double CROSSOVER = 1.5;

  /** Beyond this, erfc is below the smallest double. */
  private static final double UNDERFLOW = 28;

  private ErrorFunction() {}

  public static double erf(double x) {
    double size = Math.abs(x);
    return size >= CROSSOVER ? Math.copySign(1 - tail(size), x) : series(x);
  }

  /** The probability that a standard normal value is below {@code x}. */
  public static double normal(double x) {
    double z = x * ROOT_HALF;
    return 0.5 * (z <= -CROSSOVER ? tail(-z) : 1 + erf(z));
  }

  /** Maclaurin's series, nested so that the smallest terms are added first. */
  private static double series(double x) {
    double square = x * x;
    double sum = 0;
    for (int n = 12 + (int) (10 * Math.abs(x)); n > 0; n--) {
      sum = (1.0 / (2 * n + 1) - sum) * (square / n);
    }
    return (1 - sum) * (2 / ROOT_PI) * x;
  }

  /** erfc, by the even part of Laplace's continued fraction. */
  private static double tail(double x) {
    if (x > UNDERFLOW) {
      return 0;
    }
    double square = x * x;
    double fraction = 0;
    for (int n = 6 + (int) (110 / square); n > 0; n--) {
      fraction = n * (n - 0.5) / (square + 2 * n + 0.5 - fraction);
    }
    return StrictMath.exp(-square) * x / (ROOT_PI * (square + 0.5 - fraction));
  }
}
