package kindling.tensor.internal.linalg;

/**
 * The product of some reflections in compact WY form, {@code I + V T Vᵀ}, which matrix products can
 * apply.
 *
 * @param v a reflection's vector in each column, with zeros above the diagonal
 * @param t upper triangular
 */
record ReflectionPanel(MatrixView v, MatrixView t) {
  /** The most reflections that one panel holds. */
  static final int WIDTH = 32;

  /** Finds T from the vectors and the weights of the reflections. */
  static ReflectionPanel of(MatrixView v, double[] weights, int from) {
    MatrixView overlaps = v.t().times(v);
    MatrixView t = v.zeros(v.columns, v.columns);
    for (int j = 0; j < v.columns; j++) {
      for (int i = 0; i < j; i++) {
        t.column(j).addScaled(weights[from + j] * overlaps.get(i, j), t.column(i));
      }
      t.set(j, j, weights[from + j]);
    }
    return new ReflectionPanel(v, t);
  }

  /** Multiplies {@code x} from the left, in place. */
  void apply(MatrixView x, boolean transposed) {
    if (x.columns > 0) {
      x.addProduct(v, (transposed ? t.t() : t).times(Overlaps.of(v, x)));
    }
  }
}
