package kindling.backend.cpu.gemm;

import static kindling.backend.cpu.gemm.Gemm.ceilDiv;
import static kindling.backend.cpu.gemm.Tile.MAX_DEPTH;
import static kindling.backend.cpu.gemm.Tile.ROWS;

import kindling.backend.cpu.threads.Threads;
import kindling.backend.cpu.threads.Workspaces;
import kindling.internal.OutOfLine;
import org.jspecify.annotations.Nullable;

/**
 * One product, cut into blocks of the result that share nothing and so need no barrier.
 *
 * @param upperOnly whether the tiles below the diagonal are left out
 */
record SplitProduct<A>(
    Tile<A> tile,
    int m,
    int n,
    int k,
    Matrix<A> a,
    Matrix<A> b,
    @Nullable Matrix<A> addend,
    Matrix<A> c,
    boolean upperOnly) {
  /**
   * The packed block of the right operand is read once for every sliver: it should stay in a core's
   * share of the outer caches.
   */
  static final int STRIPS_BYTES = 1408 * 1024;

  /** Bounds the block in which a transposed product is gathered. */
  static final int STAGE_BYTES = 512 * 1024;

  /**
   * Whether the result is transposed. Kernels store whole rows, so such a result is gathered in a
   * buffer and then transposed once.
   */
  private boolean isStaged() {
    return c.columnStride() != 1;
  }

  void run(int threads, Workspaces<BlockProduct<A>> workspaces) {
    int slivers = ceilDiv(m, ROWS);
    int strips = ceilDiv(n, tile.columns);
    int columnBytes = tile.elementBytes * (isStaged() ? MAX_DEPTH : Tile.even(Tile.panelDepth(k)));
    int across = ceilDiv(strips, STRIPS_BYTES / (columnBytes * tile.columns));
    int down = 1;
    if (isStaged()) {
      int rowBytes = tile.elementBytes * ceilDiv(strips, across) * tile.columns;
      down = ceilDiv(slivers, STAGE_BYTES / (rowBytes * ROWS));
    }
    // Split further until the blocks divide evenly among the threads. Each split packs one
    // operand again, so split the longer side.
    while (across * down % threads != 0 && across * down < 4 * threads) {
      if (across < strips && (n / across >= m / down || down == slivers)) {
        across++;
      } else if (down < slivers) {
        down++;
      } else {
        break;
      }
    }
    run(down, across, threads, workspaces);
  }

  private void run(int down, int across, int threads, Workspaces<BlockProduct<A>> workspaces) {
    if (threads == 1) {
      for (int each = 0; each < down * across; each++) {
        int part = each;
        OutOfLine.run(() -> runPart(part, down, across, workspaces));
      }
    } else {
      Threads.forEach(down * across, part -> runPart(part, down, across, workspaces));
    }
  }

  /** Where share {@code index} of {@code shares} starts, on a multiple of {@code unit}. */
  private static int boundary(int size, int unit, int index, int shares) {
    return (int) Math.min(size, (long) ceilDiv(size, unit) * index / shares * unit);
  }

  private void runPart(int part, int down, int across, Workspaces<BlockProduct<A>> workspaces) {
    int row = boundary(m, ROWS, part / across, down);
    int height = boundary(m, ROWS, part / across + 1, down) - row;
    int column = boundary(n, tile.columns, part % across, across);
    int width = boundary(n, tile.columns, part % across + 1, across) - column;
    BlockProduct<A> block = workspaces.borrow();
    Matrix<A> out = isStaged() ? block.stage(tile, height, width) : c.from(row, column);
    block.begin(tile, a, addend, row, column, height, width, out);
    block.setExtent(isStaged(), upperOnly);
    int panelDepth = Tile.panelDepth(k);
    int count = ceilDiv(width, tile.columns);
    A strips = block.strips(tile.stripLength(panelDepth) * count);
    for (int p = 0, depth; p < k; p += depth) {
      depth = Math.min(panelDepth, k - p);
      boolean overlaps = p == 0 && block.mayOverlap();
      tile.clearPadding(depth, width % tile.columns != 0 && !overlaps, count, strips, 0);
      tile.packRight(
          b, b.index(p, column), depth, width, overlaps, strips, 0, tile.stripLength(depth));
      block.addPanel(p, depth, strips, 0, overlaps);
    }
    if (isStaged()) {
      tile.copy(
          out.transposed(),
          0,
          /* height= */ width,
          /* width= */ height,
          c.values(),
          c.index(row, column),
          c.columnStride());
    }
    block.end();
    workspaces.giveBack(block);
  }
}
