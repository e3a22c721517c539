package kindling.backend.cpu.gemm;

/** The left operand of a product, which need not lie in memory as a matrix. */
public interface LeftOperand<A> {
  /**
   * Copies some columns of a few rows to a sliver, whose rows are {@link Tile#SLIVER_STRIDE} apart.
   */
  void packSliver(Tile<A> tile, int row, int rows, int column, int columns, A sliver);
}
