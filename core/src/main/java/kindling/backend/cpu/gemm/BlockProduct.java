package kindling.backend.cpu.gemm;

import static kindling.backend.cpu.gemm.Gemm.ceilDiv;
import static kindling.backend.cpu.gemm.Tile.ROWS;
import static kindling.backend.cpu.gemm.Tile.SHORT_ROWS;
import static kindling.backend.cpu.gemm.Tile.SLIVER_STRIDE;
import static kindling.backend.cpu.gemm.Tile.TERM_STRIDE;
import static kindling.backend.cpu.gemm.Tile.TURNED_LENGTH;

import java.lang.reflect.Array;
import org.jspecify.annotations.Nullable;

/**
 * One thread's work on a block of a product, a panel at a time, and its working space. It is
 * mutable and used again, so that a product allocates next to nothing.
 *
 * <p>A kernel always stores a whole tile. Where nothing has to be added to the result, the last
 * tile of a row or a column therefore <i>overlaps</i> the one before it. Otherwise it goes through
 * a spare tile, which is slower.
 */
final class BlockProduct<A> {
  /** Dense columns are packed this many rows at a time, so that they are read in whole lines. */
  private static final int BAND_ROWS = 16 * ROWS;

  private enum Kernel {
    PLAIN,
    SHORT,
    TURNED
  }

  private final Matrix<A> zeros;
  private final A levels;
  private final A slivers;
  private final Matrix<A> edge;
  private A strips;
  private A stage;

  private Tile<A> tile;
  private LeftOperand<A> left;
  private @Nullable Matrix<A> addend;
  private Matrix<A> out;
  private int row;
  private int column;
  private int height;
  private int width;
  private boolean roomy;
  private boolean upperOnly;

  /**
   * What a sliver's sums are added to: dense rows or, if {@code baseAcross} is zero, one tile that
   * is repeated across all columns.
   */
  private A base;

  private int baseAt;
  private int baseDown;
  private int baseAcross;

  BlockProduct(Tile<A> widest) {
    tile = widest;
    zeros = new Matrix<>(widest.allocate(widest.columns), 0, 0, 0);
    levels = widest.allocate(ROWS * widest.columns);
    slivers = widest.allocate(BAND_ROWS / ROWS * TURNED_LENGTH);
    edge = new Matrix<>(widest.allocate(ROWS * widest.columns), 0, widest.columns, 1);
    strips = widest.allocate(0);
    stage = strips;
    left = zeros;
    out = zeros;
    base = zeros.values();
  }

  A strips(int length) {
    strips = atLeast(strips, length, SplitProduct.STRIPS_BYTES);
    return strips;
  }

  /** A matrix with room for whole tiles, and a pitch that is no power of two. */
  Matrix<A> stage(Tile<A> tile, int height, int width) {
    int pitch = (ceilDiv(width, tile.columns) | 1) * tile.columns;
    stage = atLeast(stage, ceilDiv(height, ROWS) * ROWS * pitch, SplitProduct.STAGE_BYTES);
    return new Matrix<>(stage, 0, pitch, 1);
  }

  private A atLeast(A array, int length, int maxBytes) {
    return Array.getLength(array) >= length
        ? array
        : tile.allocate(Math.max(length, Math.min(2 * length, maxBytes / tile.elementBytes)));
  }

  /** The block starts at {@code row} and {@code column} of the product, and at the start of out. */
  void begin(
      Tile<A> tile,
      LeftOperand<A> left,
      @Nullable Matrix<A> addend,
      int row,
      int column,
      int height,
      int width,
      Matrix<A> out) {
    this.tile = tile;
    this.left = left;
    this.addend = addend;
    this.row = row;
    this.column = column;
    this.height = height;
    this.width = width;
    this.out = out;
    setExtent(false, false);
  }

  /**
   * @param roomy whether the output has room for whole tiles
   * @param upperOnly whether the tiles below the product's diagonal are left out
   */
  void setExtent(boolean roomy, boolean upperOnly) {
    this.roomy = roomy;
    this.upperOnly = upperOnly;
  }

  /** Lets go of the operands, which an idle workspace must not keep alive. */
  void end() {
    begin(tile, zeros, null, 0, 0, 0, 0, zeros);
    base = zeros.values();
  }

  /** Whether the first panel's tiles may overlap. */
  boolean mayOverlap() {
    return !roomy
        && width >= tile.columns
        && (addend == null
            || (!addend.values().equals(out.values())
                && (addend.columnStride() == 0 || addend.columnStride() == 1)));
  }

  /** Adds the terms from {@code p} on. One sliver stays in L1 while the strips stream past it. */
  void addPanel(int p, int depth, A strips, int at, boolean overlaps) {
    Matrix<A> turned =
        left instanceof Matrix<A> a && a.rowStride() == 1 && a.columnStride() != 1 ? a : null;
    int even = Tile.even(depth);
    for (int i = 0, rows; i < height; i += rows) {
      int fewest = turned == null && height - i <= SHORT_ROWS ? SHORT_ROWS : ROWS;
      if (overlaps && height >= fewest) {
        i = Math.min(i, height - fewest);
      }
      if (turned == null) {
        rows = height - i == 2 * SHORT_ROWS ? SHORT_ROWS : Math.min(ROWS, height - i);
        packRows(row + i, rows, p, depth);
        chooseBase(p, i, rows);
        multiplySliver(
            rows > SHORT_ROWS ? Kernel.PLAIN : Kernel.SHORT,
            0,
            i,
            rows,
            even,
            strips,
            at,
            overlaps);
        continue;
      }
      rows = Math.min(BAND_ROWS, height - i);
      rows -= overlaps && rows > ROWS ? rows % ROWS : 0;
      packColumns(turned, row + i, rows, p, depth);
      for (int r = 0; r < rows; r += ROWS) {
        int own = Math.min(ROWS, rows - r);
        chooseBase(p, i + r, own);
        multiplySliver(
            Kernel.TURNED, r / ROWS * TURNED_LENGTH, i + r, own, even, strips, at, overlaps);
      }
    }
  }

  // An odd depth gets a last term of zero times zero. Other padding only reaches results that are
  // thrown away, but a stale subnormal there would slow the kernel down.
  private void packRows(int first, int rows, int p, int depth) {
    left.packSliver(tile, first, rows, p, depth, slivers);
    for (int i = depth % 2 == 0 ? rows : 0; i < (rows > SHORT_ROWS ? ROWS : SHORT_ROWS); i++) {
      tile.clear(
          slivers,
          i * SLIVER_STRIDE + (i < rows ? depth : 0),
          i * SLIVER_STRIDE + Tile.even(depth));
    }
  }

  private void packColumns(Matrix<A> a, int first, int rows, int p, int depth) {
    tile.packTurned(a.values(), a.index(first, p), a.columnStride(), rows, depth, slivers);
    for (int i = 0; i < rows && depth % 2 == 1; i += ROWS) {
      int end = i / ROWS * TURNED_LENGTH + depth * TERM_STRIDE;
      tile.clear(slivers, end, end + ROWS);
    }
  }

  /**
   * Without an addend, the first panel's sums are added to zeros, since a branch in the kernel
   * would make the JIT compile it twice.
   */
  private void chooseBase(int p, int i, int rows) {
    Matrix<A> from = addend;
    if (p > 0) {
      setBase(out.values(), out.index(i, 0), out.rowStride(), 1);
    } else if (from == null) {
      setBase(zeros.values(), 0, 0, 0);
    } else if (from.columnStride() == 0) {
      tile.copy(from, from.index(row + i, 0), rows, tile.columns, levels, 0, tile.columns);
      setBase(levels, 0, tile.columns, 0);
    } else if (from.columnStride() == 1 && !roomy) {
      setBase(from.values(), from.index(row + i, column), from.rowStride(), 1);
    } else {
      int at = out.index(i, 0);
      tile.copy(from, from.index(row + i, column), rows, width, out.values(), at, out.rowStride());
      setBase(out.values(), at, out.rowStride(), 1);
    }
  }

  private void setBase(A values, int at, int down, int across) {
    base = values;
    baseAt = at;
    baseDown = down;
    baseAcross = across;
  }

  private void multiplySliver(
      Kernel kernel,
      int sliver,
      int i,
      int rows,
      int depth,
      A strips,
      int first,
      boolean overlaps) {
    int step = tile.columns;
    int length = tile.stripLength(depth);
    int skipped = upperOnly ? Math.max(0, row + i - column) / step : 0;
    for (int next = skipped * step, strip = first + skipped * length;
        next < width;
        next += step, strip += length) {
      int j = overlaps ? Math.min(next, width - step) : next;
      int columns = Math.min(step, width - j);
      boolean whole =
          roomy || (rows == (kernel == Kernel.SHORT ? SHORT_ROWS : ROWS) && columns == step);
      A from = base;
      int fromAt = baseAt + j * baseAcross;
      int down = baseDown;
      if (!whole && baseAcross != 0) {
        for (int r = 0; r < rows; r++) {
          System.arraycopy(base, fromAt + r * down, edge.values(), edge.index(r, 0), columns);
        }
        from = edge.values();
        fromAt = 0;
        down = edge.rowStride();
      }
      Matrix<A> to = whole ? out : edge;
      int at = whole ? out.index(i, j) : 0;
      if (kernel == Kernel.SHORT) {
        tile.multiplyShort(
            depth,
            slivers,
            sliver,
            strips,
            strip,
            from,
            fromAt,
            down,
            to.values(),
            at,
            to.rowStride());
      } else if (kernel == Kernel.TURNED) {
        tile.multiplyTurned(
            depth,
            slivers,
            sliver,
            strips,
            strip,
            from,
            fromAt,
            down,
            to.values(),
            at,
            to.rowStride());
      } else {
        tile.multiply(
            depth,
            slivers,
            sliver,
            strips,
            strip,
            from,
            fromAt,
            down,
            to.values(),
            at,
            to.rowStride());
      }
      if (!whole) {
        tile.copy(edge, 0, rows, columns, out.values(), out.index(i, j), out.rowStride());
      }
    }
  }
}
