package kindling.spark.internal.rows;

/**
 * Tells roundings of one number, such as 0.3 and 0.1 + 0.2, from values that really differ. A
 * column's type does not say in what precision it was computed, since vectors and text files hold
 * floats as doubles. So the values' own bits decide.
 */
final class RoundingNoise {
  /** A range of this or more could be a measurement, such as fractions of a second. */
  private static final double MEASURABLE = 1e-4;

  // How many units in the last place the values may span: if the range is measurable, and if not.
  private static final int MEASURABLE_ULPS = 2;
  private static final int DOUBLE_ULPS = 64;
  private static final int FLOAT_ULPS = 8;

  // The rounding error of a difference that should be zero is below this size and this many
  // steps.
  private static final double RESIDUE = 1e-6;
  private static final int RESIDUE_STEPS = 1 << 16;

  private RoundingNoise() {}

  /**
   * @param step the greatest power of two of which every value is a whole multiple
   */
  static boolean explains(double least, double greatest, double step) {
    double range = greatest - least;
    double magnitude = Math.max(-least, greatest);
    if (magnitude < RESIDUE && magnitude <= RESIDUE_STEPS * step) {
      return true;
    }
    double ulp = Math.ulp(magnitude);
    double floatUlp = Math.ulp((float) magnitude);
    // The unit is half as large below a power of two, such as 1.
    boolean floats = step >= floatUlp / 2;
    if (range >= MEASURABLE) {
      double unit = floats ? floatUlp : ulp;
      // Whole numbers that a double holds exactly, such as the date 20240101, are never noise.
      boolean exactIntegers = step >= 1 && ulp <= 1;
      return !exactIntegers && range <= MEASURABLE_ULPS * unit;
    }
    return range <= DOUBLE_ULPS * ulp
        || ((floats || (isPrintedFloat(least) && isPrintedFloat(greatest)))
            && range <= FLOAT_ULPS * floatUlp);
  }

  /** Whether it is what a float becomes on its way through text, as 0.30000004 is. */
  private static boolean isPrintedFloat(double value) {
    return Double.parseDouble(Float.toString((float) value)) == value;
  }
}
