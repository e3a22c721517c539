package kindling.tensor.internal.linalg;

/**
 * A Householder reflection {@code I + weight v vᵀ} that maps a vector onto its first axis.
 *
 * @param image the first element of the reflected vector; the others are zero
 */
record Reflection(double weight, double image) {
  /** Between these bounds, a sum of squares in f32 has lost nothing to overflow or underflow. */
  private static final double LEAST_SQUARES = 0x1p-60;

  private static final double MOST_SQUARES = 0x1p100;

  /** Replaces the vector {@code x} by v, whose first element is 1. */
  static Reflection of(MatrixView x) {
    int exponent = 0;
    double squares = x.dot(x);
    if (squares < LEAST_SQUARES || squares > MOST_SQUARES) {
      exponent = x.normalize();
      squares = x.dot(x);
    }
    if (squares == 0) {
      x.set(0, 0, 1);
      return new Reflection(0, 0);
    }
    double head = x.get(0, 0);
    // With the opposite sign, the differences below cannot cancel.
    double image = -Math.copySign(Math.sqrt(squares), head);
    x.scale(1 / (head - image));
    x.set(0, 0, 1);
    return new Reflection((head - image) / image, Math.scalb(image, exponent));
  }
}
