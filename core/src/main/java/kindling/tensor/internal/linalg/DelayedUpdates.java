package kindling.tensor.internal.linalg;

/**
 * Updates of rank one that have not been added to a matrix yet. The matrix stands for itself plus
 * {@code left rightᵀ}, until one matrix product adds them all.
 */
final class DelayedUpdates {
  private static final int CAPACITY = 32;

  /** A symmetric matrix is updated in stripes of this many columns, from the diagonal down. */
  private static final int STRIPE = 96;

  private final MatrixView matrix;
  private final MatrixView left;
  private final MatrixView right;
  private int count;

  /** There may be two updates for each column. */
  DelayedUpdates(MatrixView matrix) {
    this.matrix = matrix;
    int capacity = Math.min(CAPACITY, 2 * matrix.columns);
    left = matrix.zeros(matrix.rows, capacity);
    right = matrix.zeros(matrix.columns, capacity);
  }

  /** Adds {@code x yᵀ} to the bottom right corner of that size. */
  void add(MatrixView x, MatrixView y) {
    tail(left, count, x).assign(x);
    tail(right, count, y).assign(y);
    count++;
  }

  /** Brings {@code x}, the end of a column of the matrix, up to date. */
  void correctColumn(int column, MatrixView x) {
    for (int k = 0; k < count; k++) {
      x.addScaled(right.get(column, k), tail(left, k, x));
    }
  }

  void correctRow(int row, MatrixView x) {
    for (int k = 0; k < count; k++) {
      x.addScaled(left.get(row, k), tail(right, k, x));
    }
  }

  /** Brings the product of a bottom right corner, or of its transpose, and {@code x} up to date. */
  void correctProduct(boolean transposed, MatrixView x, MatrixView product) {
    for (int k = 0; k < count; k++) {
      double overlap = tail(transposed ? left : right, k, x).dot(x);
      product.addScaled(overlap, tail(transposed ? right : left, k, product));
    }
  }

  /** If no more updates fit, adds them to the corner from the diagonal element {@code at}. */
  void flushIfFull(int at, boolean lowerOnly) {
    if (count < CAPACITY) {
      return;
    }
    for (int j = at, width; j < matrix.columns; j += width) {
      width = lowerOnly ? Math.min(STRIPE, matrix.columns - j) : matrix.columns - j;
      matrix
          .from(j, j)
          .firstColumns(width)
          .addProduct(left.from(j, 0), right.from(j, 0).firstRows(width).t());
    }
    count = 0;
  }

  private static MatrixView tail(MatrixView factor, int column, MatrixView like) {
    return factor.part(factor.rows - like.rows, column, like.rows, 1);
  }
}
