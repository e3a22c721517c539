package kindling.backend.cpu.gemm;

/** A two-dimensional view of a primitive array. A stride may be anything, zero or negative too. */
public record Matrix<A>(A values, int offset, int rowStride, int columnStride) {
  public int index(int row, int column) {
    return offset + row * rowStride + column * columnStride;
  }

  Matrix<A> transposed() {
    return new Matrix<>(values, offset, columnStride, rowStride);
  }

  boolean isTransposeOf(Matrix<A> other) {
    return values.equals(other.values)
        && offset == other.offset
        && rowStride == other.columnStride
        && columnStride == other.rowStride;
  }

  /** The view whose first element is the given one. */
  Matrix<A> from(int row, int column) {
    return new Matrix<>(values, index(row, column), rowStride, columnStride);
  }
}
