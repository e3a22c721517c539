package kindling.backend.cpu.gemm;

import static kindling.backend.cpu.gemm.Tile.MAX_DEPTH;
import static kindling.backend.cpu.gemm.Tile.ROWS;
import static kindling.backend.cpu.gemm.Tile.SLIVER_STRIDE;

import java.lang.reflect.Array;
import java.util.List;
import kindling.backend.cpu.simd.Provider;
import kindling.backend.cpu.threads.Threads;
import kindling.backend.cpu.threads.Workspaces;
import org.jspecify.annotations.Nullable;

/**
 * The matrix product on primitive arrays of type {@code A}.
 *
 * <p>The inner dimension is cut into panels that depend on its size alone. Each element is {@code
 * addend + panel0 + panel1 + ...}, added from the left, and each panel is one chain of fused
 * multiply-adds. Nothing else here (tile, blocks, threads, orientation) touches that order, so all
 * of it is free to be chosen for speed.
 */
public final class Gemm<A> {
  public static final Gemm<float[]> FLOAT = new Gemm<>(floatTiles());
  public static final Gemm<double[]> DOUBLE = new Gemm<>(doubleTiles());
  public static final Gemm<long[]> LONG = new Gemm<>(List.of(new LongTile()));

  /**
   * The packed block of the right operand is read once for every sliver: it should stay in a core's
   * share of the outer caches.
   */
  private static final int STRIPS_BYTES = 1408 * 1024;

  /**
   * The left operand is packed this many rows at a time, so that a transposed one is read in whole
   * cache lines.
   */
  private static final int BAND_ROWS = 16 * ROWS;

  /** Bounds the block in which a transposed product is gathered. */
  private static final int STAGE_BYTES = 512 * 1024;

  /**
   * The least work that is worth another thread: less would be done before that thread has woken.
   */
  private static final double CYCLES_PER_THREAD = 40_000;

  /**
   * Caps the estimate for wide vectors, which many cores process in halves, or on one unit and not
   * two.
   */
  private static final int MOST_BYTES_PER_CYCLE = 64;

  /** From this size on, half of a matrix times its own transpose is copied from the other half. */
  private static final int FEWEST_MIRRORED = 64;

  private final List<Tile<A>> tiles;
  private final Workspaces<Buffers> buffers = new Workspaces<>(Buffers::new);

  /** Each product uses the tile that suits its shape best, and the earliest of equals. */
  Gemm(List<Tile<A>> tiles) {
    this.tiles = tiles;
  }

  private static List<Tile<float[]>> floatTiles() {
    if (!Provider.isVector()) {
      return List.of(new FloatTile());
    }
    return Provider.VECTOR_BITS == 512
        ? List.of(new FloatTile6x4(), new FloatTile6x2())
        : List.of(new FloatTile6x2());
  }

  private static List<Tile<double[]>> doubleTiles() {
    if (!Provider.isVector()) {
      return List.of(new DoubleTile());
    }
    return Provider.VECTOR_BITS == 512
        ? List.of(new DoubleTile6x4(), new DoubleTile6x2())
        : List.of(new DoubleTile6x2());
  }

  /** The widest comes first. */
  public List<Tile<A>> tiles() {
    return tiles;
  }

  /** As the other form, for a dense, row-major result at {@code c[cOffset]}. */
  public void multiply(
      int m, int n, int k, Matrix<A> a, Matrix<A> b, @Nullable Matrix<A> addend, A c, int cOffset) {
    multiply(m, n, k, a, b, addend, new Matrix<>(c, cOffset, n, 1));
  }

  /**
   * Overwrites the {@code m} by {@code n} matrix {@code c} with {@code a * b + addend}. Its rows
   * are dense, and it overlaps no operand, unless it is the very addend.
   */
  public void multiply(
      int m, int n, int k, Matrix<A> a, Matrix<A> b, @Nullable Matrix<A> addend, Matrix<A> c) {
    if (m == 0 || n == 0) {
      return;
    }
    if (k == 0) {
      Matrix<A> only = addend == null ? new Matrix<>(tiles.get(0).allocate(1), 0, 0, 0) : addend;
      tiles.get(0).copy(only, only.offset(), m, n, c.values(), c.offset(), c.rowStride());
      return;
    }
    boolean symmetric = addend == null && m == n && m >= FEWEST_MIRRORED && a.isTransposeOf(b);
    Tile<A> best = tiles.get(0);
    boolean transpose = false;
    double least = Double.POSITIVE_INFINITY;
    for (Tile<A> tile : tiles) {
      double direct = cycles(tile, m, n, k, a.columnStride(), b.columnStride());
      double transposed =
          symmetric ? direct : cycles(tile, n, m, k, b.rowStride(), a.rowStride()) + 1.5 * m * n;
      if (Math.min(direct, transposed) < least) {
        best = tile;
        transpose = transposed < direct;
        least = Math.min(direct, transposed);
      }
    }
    int threads = (int) Math.max(1, Math.min(Threads.limit(), least / CYCLES_PER_THREAD));

    if (transpose) {
      Matrix<A> turned = addend == null ? null : addend.transposed();
      new Product(best, n, m, k, b.transposed(), a.transposed(), turned, c.transposed(), false)
          .run(threads);
    } else {
      new Product(best, m, n, k, a, b, addend, c, symmetric).run(threads);
    }
    if (symmetric) {
      mirror(best, n, c);
    }
  }

  /** Fills what lies below the squares of a tile's width on the diagonal, from above them. */
  private static <A> void mirror(Tile<A> tile, int n, Matrix<A> c) {
    Matrix<A> turned = c.transposed();
    for (int first = 0, next = tile.columns; next < n; first = next, next += tile.columns) {
      tile.copy(
          turned,
          turned.index(next, first),
          n - next,
          tile.columns,
          c.values(),
          c.index(next, first),
          c.rowStride());
    }
  }

  /**
   * A rough cost: two multiply-add instructions a cycle, padding included, and a cycle for each
   * element that cannot be packed as part of a contiguous row.
   */
  private static double cycles(Tile<?> tile, int m, int n, int k, int aStep, int bStep) {
    double padded = (double) ceilDiv(m, ROWS) * ROWS * ceilDiv(n, tile.columns) * tile.columns;
    double packing = m * (aStep == 1 ? 0.25 : 1) + n * (bStep == 1 ? 0.25 : 1);
    int termsPerCycle = Math.min(2 * tile.lanes, MOST_BYTES_PER_CYCLE / tile.elementBytes);
    return k * (padded / termsPerCycle + packing);
  }

  /** For a positive {@code dividend}, up to the largest int. */
  public static int ceilDiv(int dividend, int divisor) {
    return (dividend - 1) / divisor + 1;
  }

  /** Where share {@code index} of {@code shares} starts, on a multiple of {@code unit}. */
  private static int boundary(int size, int unit, int index, int shares) {
    return (int) Math.min(size, (long) ceilDiv(size, unit) * index / shares * unit);
  }

  /** One product, cut into blocks of the result that share nothing and so need no barrier. */
  private final class Product {
    private final Tile<A> tile;
    private final int m;
    private final int n;
    private final int k;
    private final int panelDepth;
    private final Matrix<A> a;
    private final Matrix<A> b;
    private final @Nullable Matrix<A> addend;
    private final Matrix<A> c;

    /** Whether the tiles below the diagonal are left out. */
    private final boolean upperOnly;

    Product(
        Tile<A> tile,
        int m,
        int n,
        int k,
        Matrix<A> a,
        Matrix<A> b,
        @Nullable Matrix<A> addend,
        Matrix<A> c,
        boolean upperOnly) {
      this.upperOnly = upperOnly;
      this.tile = tile;
      this.m = m;
      this.n = n;
      this.k = k;
      this.panelDepth = ceilDiv(k, ceilDiv(k, MAX_DEPTH));
      this.a = a;
      this.b = b;
      this.addend = addend;
      this.c = c;
    }

    /**
     * Whether the result is transposed. Kernels store whole rows, so such a result is gathered in a
     * buffer and then transposed once.
     */
    private boolean isStaged() {
      return c.columnStride() != 1;
    }

    void run(int threads) {
      int slivers = ceilDiv(m, ROWS);
      int strips = ceilDiv(n, tile.columns);
      int columnBytes = tile.elementBytes * (isStaged() ? MAX_DEPTH : Tile.even(panelDepth));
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
      run(down, across, threads);
    }

    private void run(int down, int across, int threads) {
      if (threads == 1) {
        for (int part = 0; part < down * across; part++) {
          runPart(part, down, across);
        }
      } else {
        Threads.forEach(down * across, part -> runPart(part, down, across));
      }
    }

    private void runPart(int part, int down, int across) {
      int row = boundary(m, ROWS, part / across, down);
      int height = boundary(m, ROWS, part / across + 1, down) - row;
      int column = boundary(n, tile.columns, part % across, across);
      int width = boundary(n, tile.columns, part % across + 1, across) - column;
      Buffers mine = buffers.borrow();
      if (isStaged()) {
        // With room for whole tiles, and a pitch that is no power of two.
        int pitch = (ceilDiv(width, tile.columns) | 1) * tile.columns;
        Matrix<A> stage =
            new Matrix<>(mine.stage(ceilDiv(height, ROWS) * ROWS * pitch), 0, pitch, 1);
        multiplyBlock(row, column, height, width, stage, mine);
        tile.copy(
            stage.transposed(),
            0,
            /* height= */ width,
            /* width= */ height,
            c.values(),
            c.index(row, column),
            c.columnStride());
      } else {
        multiplyBlock(row, column, height, width, c.from(row, column), mine);
      }
      // The base may point into an operand, which idle buffers must not keep alive.
      mine.base.set(mine.zeros, 0, 0, 0);
      buffers.giveBack(mine);
    }

    /** One sliver stays in L1 while the strips stream past it. */
    private void multiplyBlock(
        int row, int column, int height, int width, Matrix<A> out, Buffers mine) {
      A strips = mine.strips(tile.stripLength(panelDepth) * ceilDiv(width, tile.columns));
      for (int p = 0, depth; p < k; p += depth) {
        depth = Math.min(panelDepth, k - p);
        tile.packRight(b, b.index(p, column), depth, width, strips);
        for (int i = 0, rows; i < height; i += rows) {
          rows = Math.min(a.columnStride() == 1 ? ROWS : BAND_ROWS, height - i);
          packLeft(a.index(row + i, p), rows, depth, mine.slivers);
          for (int r = 0; r < rows; r += ROWS) {
            int own = Math.min(ROWS, rows - r);
            int at = out.index(i + r, 0);
            if (p > 0) {
              mine.base.set(out.values(), at, out.rowStride(), 1);
            } else {
              chooseBase(row + i + r, column, own, width, out, at, mine);
            }
            int first = upperOnly ? Math.max(0, row + i + r - column) / tile.columns : 0;
            multiplySliver(
                r * SLIVER_STRIDE, own, first, width, Tile.even(depth), strips, out, at, mine);
          }
        }
      }
    }

    /**
     * Chooses what the sums of a sliver's first panel are added to. Without an addend that is
     * zeros, since a branch in the kernel would make the JIT compile it twice.
     */
    private void chooseBase(
        int row, int column, int rows, int width, Matrix<A> out, int at, Buffers mine) {
      if (addend == null) {
        mine.base.set(mine.zeros, 0, 0, 0);
      } else if (addend.columnStride() == 0) {
        tile.copy(addend, addend.index(row, 0), rows, tile.columns, mine.levels, 0, tile.columns);
        mine.base.set(mine.levels, 0, tile.columns, 0);
      } else if (addend.columnStride() == 1 && !isStaged()) {
        mine.base.set(addend.values(), addend.index(row, column), addend.rowStride(), 1);
      } else {
        tile.copy(
            addend, addend.index(row, column), rows, width, out.values(), at, out.rowStride());
        mine.base.set(out.values(), at, out.rowStride(), 1);
      }
    }

    // An odd depth gets a last term of zero times zero. Other padding only reaches results that are
    // thrown away, but a stale subnormal there would slow the kernel down.
    private void packLeft(int start, int rows, int depth, A slivers) {
      tile.copy(a, start, rows, depth, slivers, 0, SLIVER_STRIDE);
      for (int i = depth % 2 == 0 ? rows : 0; i < ceilDiv(rows, ROWS) * ROWS; i++) {
        tile.clear(
            slivers,
            i * SLIVER_STRIDE + (i < rows ? depth : 0),
            i * SLIVER_STRIDE + Tile.even(depth));
      }
    }

    private void multiplySliver(
        int sliver,
        int rows,
        int firstStrip,
        int width,
        int depth,
        A strips,
        Matrix<A> out,
        int at,
        Buffers mine) {
      Base<A> base = mine.base;
      int step = tile.columns;
      int whole = isStaged() ? width : rows < ROWS ? 0 : width - width % step;
      int length = tile.stripLength(depth);
      int j = firstStrip * step;
      int strip = firstStrip * length;
      for (; j < whole; j += step, strip += length) {
        tile.multiply(
            depth,
            mine.slivers,
            sliver,
            strips,
            strip,
            base.values,
            base.at + j * base.across,
            base.down,
            out.values(),
            at + j,
            out.rowStride());
      }
      // A kernel always stores a whole tile, so at the edges it stores into a spare one.
      Matrix<A> edge = mine.edge;
      for (; j < width; j += step, strip += length) {
        int columns = Math.min(step, width - j);
        for (int i = 0; i < rows; i++) {
          System.arraycopy(
              base.values,
              base.at + i * base.down + j * base.across,
              edge.values(),
              i * edge.rowStride(),
              columns);
        }
        tile.multiply(
            depth,
            mine.slivers,
            sliver,
            strips,
            strip,
            edge.values(),
            0,
            edge.rowStride(),
            edge.values(),
            0,
            edge.rowStride());
        tile.copy(edge, 0, rows, columns, out.values(), at + j, out.rowStride());
      }
    }
  }

  /**
   * The values that a sliver's sums are added to. They are dense rows or, if {@code across} is
   * zero, one tile that is repeated across all columns. The object is mutable so that a product
   * need not allocate one for each sliver.
   */
  private static final class Base<A> {
    A values;
    int at;
    int down;
    int across;

    Base(A values) {
      this.values = values;
    }

    void set(A values, int at, int down, int across) {
      this.values = values;
      this.at = at;
      this.down = down;
      this.across = across;
    }
  }

  /** The working space of one part. The two large arrays grow on demand, up to their bounds. */
  private final class Buffers {
    private final Tile<A> tile = tiles.get(0);
    private final int widest = tiles.stream().mapToInt(t -> t.columns).max().orElseThrow();
    final A zeros = tile.allocate(widest);
    final Base<A> base = new Base<>(zeros);
    final A levels = tile.allocate(ROWS * widest);
    final A slivers = tile.allocate(BAND_ROWS * SLIVER_STRIDE);
    final Matrix<A> edge = new Matrix<>(tile.allocate(ROWS * widest), 0, widest, 1);
    private A strips = tile.allocate(0);
    private A stage = tile.allocate(0);

    A strips(int length) {
      strips = atLeast(strips, length, STRIPS_BYTES);
      return strips;
    }

    A stage(int length) {
      stage = atLeast(stage, length, STAGE_BYTES);
      return stage;
    }

    private A atLeast(A array, int length, int maxBytes) {
      return Array.getLength(array) >= length
          ? array
          : tile.allocate(Math.max(length, Math.min(2 * length, maxBytes / tile.elementBytes)));
    }
  }
}
