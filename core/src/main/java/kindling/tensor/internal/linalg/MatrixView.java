package kindling.tensor.internal.linalg;

import kindling.backend.cpu.CpuStorage;

/**
 * A view of a matrix of floats or doubles. The operands of a method have one type. A view that is
 * written has dense rows or dense columns, and a vector is a view of one dense column.
 */
public final class MatrixView {
  /** A copy that transposes goes through squares of this side, which stay in the cache. */
  private static final int TILE = 64;

  private final Elements<?> elements;
  final Object array;
  final int offset;
  final int rows;
  final int columns;

  /** The strides from one row to the next, and from one column to the next. */
  final int down;

  final int across;

  /** A view of a {@code float[]} or a {@code double[]}. */
  public MatrixView(Object array, int offset, int rows, int columns, int down, int across) {
    this.elements = array instanceof float[] ? Elements.FLOATS : Elements.DOUBLES;
    this.array = array;
    this.offset = offset;
    this.rows = rows;
    this.columns = columns;
    this.down = down;
    this.across = across;
  }

  /** New zeros of this view's type, with dense columns. */
  MatrixView zeros(int height, int width) {
    // Long columns start an odd multiple of 16 apart, so that they do not share cache sets.
    long padded = ((height + 15L) / 16 | 1) * 16;
    int pitch = height < 128 || padded * width > CpuStorage.MAX_COUNT ? height : (int) padded;
    return new MatrixView(elements.allocate(pitch * width), 0, height, width, 1, pitch);
  }

  /** A copy with dense columns. */
  MatrixView copy() {
    MatrixView copy = zeros(rows, columns);
    copy.assign(this);
    return copy;
  }

  double get(int row, int column) {
    return elements.get(array, index(row, column));
  }

  void set(int row, int column, double value) {
    elements.set(array, index(row, column), value);
  }

  private int index(int row, int column) {
    return offset + row * down + column * across;
  }

  MatrixView t() {
    return new MatrixView(
        array,
        offset,
        /* rows= */ columns,
        /* columns= */ rows,
        /* down= */ across,
        /* across= */ down);
  }

  MatrixView part(int row, int column, int height, int width) {
    return new MatrixView(array, index(row, column), height, width, down, across);
  }

  /** From an element to the bottom right corner. */
  MatrixView from(int row, int column) {
    return part(row, column, rows - row, columns - column);
  }

  MatrixView firstRows(int count) {
    return part(0, 0, count, columns);
  }

  MatrixView firstColumns(int count) {
    return part(0, 0, rows, count);
  }

  MatrixView column(int column) {
    return part(0, column, rows, 1);
  }

  private boolean hasDenseRows() {
    return across == 1 && (down != 1 || columns >= rows);
  }

  void assign(MatrixView source) {
    if (!hasDenseRows() && down == 1) {
      t().assignRows(source.t());
    } else {
      assignRows(source);
    }
  }

  private void assignRows(MatrixView source) {
    for (int i = 0, height; i < rows; i += height) {
      height = Math.min(TILE, rows - i);
      for (int j = 0, width; j < columns; j += width) {
        width = source.across == 1 ? columns : Math.min(TILE, columns - j);
        elements.copy(source.part(i, j, height, width), part(i, j, height, width));
      }
    }
  }

  void clear() {
    MatrixView lines = hasDenseRows() ? this : t();
    for (int i = 0; i < lines.rows && lines.columns > 0; i++) {
      elements.clear(array, lines.index(i, 0), lines.columns);
    }
  }

  void scale(double factor) {
    MatrixView lines = hasDenseRows() ? this : t();
    for (int i = 0; i < lines.rows; i++) {
      elements.scale(factor, array, lines.index(i, 0), lines.columns);
    }
  }

  /** NaN if there is one. */
  double largestMagnitude() {
    double largest = 0;
    for (int j = 0; j < columns; j++) {
      for (int i = 0; i < rows; i++) {
        double size = Math.abs(get(i, j));
        if (size > largest || Double.isNaN(size)) {
          largest = size;
        }
      }
    }
    return largest;
  }

  /** The row of a vector's first element of the largest magnitude, or of a NaN. */
  int largestRow() {
    int best = 0;
    double largest = 0;
    for (int i = 0; i < rows; i++) {
      double size = Math.abs(get(i, 0));
      if (size > largest || Double.isNaN(size)) {
        largest = size;
        best = i;
      }
    }
    return best;
  }

  /**
   * Divides by the power of two that brings the largest element near 1, and returns its exponent.
   * Zeros alone, and elements that are not all finite, are left as they are.
   */
  int normalize() {
    double largest = largestMagnitude();
    if (largest == 0 || !Double.isFinite(largest)) {
      return 0;
    }
    int exponent = Math.getExponent(largest);
    // The whole factor might be outside the range of the type.
    scale(Math.scalb(1.0, -exponent / 2));
    scale(Math.scalb(1.0, exponent / 2 - exponent));
    return exponent;
  }

  /** The dot product of two vectors. */
  double dot(MatrixView other) {
    return elements.dot(array, offset, other.array, other.offset, rows);
  }

  /** Adds a multiple of another vector to this one. */
  void addScaled(double factor, MatrixView other) {
    elements.addScaled(factor, other.array, other.offset, array, offset, rows);
  }

  /** A new product, with dense columns. */
  MatrixView times(MatrixView other) {
    MatrixView product = zeros(rows, other.columns);
    product.multiply(this, other, false);
    return product;
  }

  void addProduct(MatrixView a, MatrixView b) {
    multiply(a, b, true);
  }

  void subtractProduct(MatrixView a, MatrixView b) {
    boolean aIsSmaller = a.rows < b.columns;
    MatrixView negated = (aIsSmaller ? a : b).copy();
    negated.scale(-1);
    multiply(aIsSmaller ? negated : a, aIsSmaller ? b : negated, true);
  }

  private void multiply(MatrixView a, MatrixView b, boolean add) {
    if (hasDenseRows()) {
      elements.multiply(a, b, add, this);
    } else {
      elements.multiply(b.t(), a.t(), add, t());
    }
  }
}
