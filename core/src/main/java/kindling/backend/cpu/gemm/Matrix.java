package kindling.backend.cpu.gemm;

/** A two-dimensional view of a primitive array. A stride may be anything, zero or negative too. */
public record Matrix<A>(A values, int offset, int rowStride, int columnStride)
    implements LeftOperand<A> {
  public int index(int row, int column) {
    return offset + row * rowStride + column * columnStride;
  }

  @Override
  public void packSliver(Tile<A> tile, int row, int rows, int column, int columns, A sliver) {
    tile.packSliver(this, index(row, column), rows, columns, sliver);
  }

  public Matrix<A> transposed() {
    return new Matrix<>(values, offset, columnStride, rowStride);
  }

  boolean isTransposeOf(Matrix<A> other) {
    return values.equals(other.values)
        && offset == other.offset
        && rowStride == other.columnStride
        && columnStride == other.rowStride;
  }

  /** The view whose first element is the given one. */
  public Matrix<A> from(int row, int column) {
    return new Matrix<>(values, index(row, column), rowStride, columnStride);
  }
}
