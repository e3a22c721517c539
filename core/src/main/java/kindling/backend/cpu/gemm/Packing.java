package kindling.backend.cpu.gemm;

import static kindling.backend.cpu.gemm.Gemm.ceilDiv;

import kindling.backend.cpu.threads.Workspaces;
import org.jspecify.annotations.Nullable;

/**
 * The layout of a right operand that is packed once for many products, such as a convolution's
 * weight. The products round as those of {@link Gemm} do.
 */
public final class Packing<A> {
  /** So many rows of the result stay in the cache while each panel is added to them. */
  public static final int BLOCK_ROWS = 16 * Tile.ROWS;

  private final Tile<A> tile;
  private final int depth;
  private final int width;
  private final int panelDepth;
  private final int strips;
  private final Workspaces<BlockProduct<A>> workspaces;

  Packing(Tile<A> tile, int depth, int width, Workspaces<BlockProduct<A>> workspaces) {
    this.tile = tile;
    this.depth = depth;
    this.width = width;
    this.workspaces = workspaces;
    panelDepth = Tile.panelDepth(depth);
    strips = ceilDiv(width, tile.columns);
  }

  /** The number of elements that the packed operand takes. */
  public int length() {
    int last = (depth - 1) / panelDepth * panelDepth;
    return panelStart(last) + strips * tile.stripLength(depth - last);
  }

  /** Different panels may be packed at the same time. */
  public int panelDepth() {
    return panelDepth;
  }

  /** The next block's rows. A short last block joins it, so that its sliver can overlap. */
  public static int blockRows(int left) {
    return left < BLOCK_ROWS + Tile.ROWS ? left : BLOCK_ROWS;
  }

  private int panelStart(int firstRow) {
    return firstRow / panelDepth * strips * tile.stripLength(panelDepth);
  }

  private boolean overlaps(int firstRow) {
    return firstRow == 0 && width >= tile.columns;
  }

  /** Packs {@code b} as the next rows of the operand, from {@code row} on. */
  public void pack(Matrix<A> b, int row, int rows, A packed, int at) {
    for (int done = 0, count; done < rows; done += count) {
      int within = (row + done) % panelDepth;
      int first = row + done - within;
      int terms = Math.min(panelDepth, depth - first);
      int start = at + panelStart(first);
      count = Math.min(rows - done, terms - within);
      if (within == 0) {
        tile.clearPadding(
            terms, width % tile.columns != 0 && !overlaps(first), strips, packed, start);
      }
      tile.packRight(
          b,
          b.index(done, 0),
          count,
          width,
          overlaps(first),
          packed,
          start + within * tile.columns,
          tile.stripLength(terms));
    }
  }

  /**
   * Overwrites {@code rows} dense rows of {@code c}, from {@code row} on, with those of {@code a *
   * b + addend}, on the calling thread. The addend has dense rows, and does not overlap {@code c}.
   */
  public void multiply(
      int row,
      int rows,
      LeftOperand<A> a,
      A packed,
      int at,
      @Nullable Matrix<A> addend,
      Matrix<A> c) {
    BlockProduct<A> block = workspaces.borrow();
    for (int i = row, height; i < row + rows; i += height) {
      height = blockRows(row + rows - i);
      block.begin(tile, a, addend, i, 0, height, width, c.from(i, 0));
      for (int p = 0; p < depth; p += panelDepth) {
        block.addPanel(p, Math.min(panelDepth, depth - p), packed, at + panelStart(p), overlaps(p));
      }
    }
    block.end();
    workspaces.giveBack(block);
  }
}
