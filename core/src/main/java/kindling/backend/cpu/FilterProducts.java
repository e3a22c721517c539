package kindling.backend.cpu;

import kindling.backend.Binary;

/**
 * The three products of one group of a convolution, between its {@code [filters, depth]} weight,
 * dense {@code [depth, width]} columns and dense {@code [filters, width]} outputs. A single filter,
 * as in a depthwise convolution, would leave most of a {@link Tile} empty, so it goes row by row.
 */
record FilterProducts(int filters, int depth) {
  private static final FloatDomain FLOAT = Domains.FLOAT;

  /** May spoil the columns. */
  void outputs(float[] weight, int at, float[] columns, float[] outputs, int width) {
    if (filters > 1) {
      Matrix<float[]> left = new Matrix<>(weight, at, depth, 1);
      Gemm.FLOAT.multiply(filters, width, depth, left, rows(columns, width), null, outputs, 0);
      return;
    }
    FLOAT.shiftAndScale(columns, 0, 0, weight[at], outputs, 0, width);
    for (int row = 1; row < depth; row++) {
      FLOAT.shiftAndScale(columns, row * width, 0, weight[at + row], columns, 0, width);
      FLOAT.map(Binary.ADD, outputs, 0, columns, 0, outputs, 0, width);
    }
  }

  /** Takes the weight transposed. */
  void columns(float[] turned, int at, float[] outputs, float[] columns, int width) {
    if (filters > 1) {
      Matrix<float[]> left = new Matrix<>(turned, at, filters, 1);
      Gemm.FLOAT.multiply(depth, width, filters, left, rows(outputs, width), null, columns, 0);
      return;
    }
    for (int row = 0; row < depth; row++) {
      FLOAT.shiftAndScale(outputs, 0, 0, turned[at + row], columns, row * width, width);
    }
  }

  /** Gives the weight transposed, and may spoil the columns. */
  void weight(float[] columns, float[] outputs, float[] turned, int width) {
    if (filters > 1) {
      Matrix<float[]> right = rows(outputs, width).transposed();
      Gemm.FLOAT.multiply(depth, filters, width, rows(columns, width), right, null, turned, 0);
      return;
    }
    for (int row = 0; row < depth; row++) {
      FLOAT.map(Binary.MUL, columns, row * width, outputs, 0, columns, 0, width);
      turned[row] = FLOAT.sum(columns, 0, width);
    }
  }

  private static Matrix<float[]> rows(float[] values, int width) {
    return new Matrix<>(values, 0, width, 1);
  }
}
