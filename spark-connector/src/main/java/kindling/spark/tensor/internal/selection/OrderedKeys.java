package kindling.spark.tensor.internal.selection;

/** Maps floating-point values to integers in the same order. The zeros are one, and NaN is last. */
enum OrderedKeys {
  OF_FLOATS {
    @Override
    long key(double value) {
      int bits = Float.floatToIntBits((float) value);
      return bits < 0 ? Integer.MIN_VALUE - bits : bits;
    }

    @Override
    double value(long key) {
      return Math.copySign(Float.intBitsToFloat((int) Math.abs(key)), (float) key);
    }
  },
  OF_DOUBLES {
    @Override
    long key(double value) {
      long bits = Double.doubleToLongBits(value);
      return bits < 0 ? Long.MIN_VALUE - bits : bits;
    }

    @Override
    double value(long key) {
      return Math.copySign(Double.longBitsToDouble(Math.abs(key)), (double) key);
    }
  };

  abstract long key(double value);

  abstract double value(long key);
}
