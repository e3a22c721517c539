package kindling.backend.cpu;

import static kindling.backend.cpu.Tile.MAX_DEPTH;
import static kindling.backend.cpu.Tile.ROWS;
import static kindling.backend.cpu.Tile.SLIVER_STRIDE;

import java.lang.reflect.Array;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The matrix product on primitive arrays of type {@code A}.
 *
 * <p>The inner dimension is cut into panels that depend on its size alone. Each element is {@code
 * addend + panel0 + panel1 + ...}, added from the left, and each panel is one chain of fused
 * multiply-adds. Nothing else here (tile, blocks, threads, orientation) touches that order, so all
 * of it is free to be chosen for speed.
 */
final class Gemm<A> {
  static final Gemm<float[]> FLOAT = new Gemm<>(floatTiles());
  static final Gemm<double[]> DOUBLE =
      new Gemm<>(Provider.isVector() ? List.of(new DoubleTile6x2()) : List.of(new DoubleTile()));
  static final Gemm<long[]> LONG = new Gemm<>(List.of(new LongTile()));

  /** The packed block of the right operand is read once for every sliver: it should stay in L2. */
  private static final int STRIPS_BYTES = 384 * 1024;

  /** Bounds the block in which a transposed product is gathered. */
  private static final int STAGE_BYTES = 512 * 1024;

  /** Less work than this is done before another thread has woken. */
  private static final double CYCLES_PER_THREAD = 40_000;

  private final List<Tile<A>> tiles;
  private final ThreadLocal<Buffers> buffers = ThreadLocal.withInitial(Buffers::new);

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

  /**
   * Overwrites the dense, row-major {@code m} by {@code n} matrix at {@code c[cOffset]} with {@code
   * a * b + addend}. It must not overlap an operand.
   */
  void multiply(
      int m, int n, int k, Matrix<A> a, Matrix<A> b, @Nullable Matrix<A> addend, A c, int cOffset) {
    if (m == 0 || n == 0) {
      return;
    }
    if (k == 0) {
      if (addend == null) {
        tiles.get(0).clear(c, cOffset, cOffset + m * n);
      } else {
        tiles.get(0).copy(addend, addend.offset(), m, n, c, cOffset, n);
      }
      return;
    }
    Tile<A> best = tiles.get(0);
    boolean transpose = false;
    double least = Double.POSITIVE_INFINITY;
    for (Tile<A> tile : tiles) {
      double direct = cycles(tile, m, n, k, a.columnStride(), b.columnStride());
      double transposed = cycles(tile, n, m, k, b.rowStride(), a.rowStride()) + 1.5 * m * n;
      if (Math.min(direct, transposed) < least) {
        best = tile;
        transpose = transposed < direct;
        least = Math.min(direct, transposed);
      }
    }
    int threads = (int) Math.max(1, Math.min(Threads.limit(), least / CYCLES_PER_THREAD));
    Matrix<A> result = new Matrix<>(c, cOffset, n, 1);
    if (transpose) {
      Matrix<A> turned = addend == null ? null : addend.transposed();
      new Product(best, n, m, k, b.transposed(), a.transposed(), turned, result.transposed())
          .run(threads);
    } else {
      new Product(best, m, n, k, a, b, addend, result).run(threads);
    }
  }

  /**
   * A rough cost: two multiply-add instructions a cycle, padding included, and a cycle for each
   * element that cannot be packed as part of a contiguous row.
   */
  private static double cycles(Tile<?> tile, int m, int n, int k, int aStep, int bStep) {
    double padded = (double) ceilDiv(m, ROWS) * ROWS * ceilDiv(n, tile.columns) * tile.columns;
    double packing = m * (aStep == 1 ? 0.25 : 1) + n * (bStep == 1 ? 0.25 : 1);
    return k * (padded / (2 * tile.lanes) + packing);
  }

  /** For a positive {@code dividend}, up to the largest int. */
  private static int ceilDiv(int dividend, int divisor) {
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

    Product(
        Tile<A> tile,
        int m,
        int n,
        int k,
        Matrix<A> a,
        Matrix<A> b,
        @Nullable Matrix<A> addend,
        Matrix<A> c) {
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

    /** Kernels store rows, so a transposed result is gathered in a buffer and turned once. */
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
      // Every cut packs one operand again, so cut the longer side until the threads come out even.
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
      Buffers mine = buffers.get();
      if (isStaged()) {
        Matrix<A> stage = new Matrix<>(mine.stage(height * width), 0, width, 1);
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
    }

    /** One sliver stays in L1 while the strips stream past it from L2. */
    private void multiplyBlock(
        int row, int column, int height, int width, Matrix<A> out, Buffers mine) {
      A strips = mine.strips(Tile.even(panelDepth) * ceilDiv(width, tile.columns) * tile.columns);
      for (int p = 0, depth; p < k; p += depth) {
        depth = Math.min(panelDepth, k - p);
        packRight(b.index(p, column), depth, width, strips);
        for (int i = 0, rows; i < height; i += rows) {
          rows = Math.min(ROWS, height - i);
          packLeft(a.index(row + i, p), rows, depth, mine.sliver);
          int at = out.index(i, 0);
          if (p == 0 && addend != null) {
            int start = addend.index(row + i, column);
            tile.copy(addend, start, rows, width, out.values(), at, out.rowStride());
          }
          multiplySliver(
              rows, width, Tile.even(depth), strips, out, at, p > 0 || addend != null, mine);
        }
      }
    }

    // An odd depth gets a last term of zero times zero. Other padding only reaches results that are
    // thrown away, but a stale subnormal there would slow the kernel down.

    private void packLeft(int start, int rows, int depth, A sliver) {
      tile.packSliver(a, start, rows, depth, sliver);
      for (int i = 0; i < ROWS; i++) {
        tile.clear(
            sliver,
            i * SLIVER_STRIDE + (i < rows ? depth : 0),
            i * SLIVER_STRIDE + Tile.even(depth));
      }
    }

    private void packRight(int start, int depth, int width, A strips) {
      int whole = width / tile.columns;
      tile.packStrips(b, start, depth, whole, strips);
      int length = Tile.even(depth) * tile.columns;
      for (int s = 0; s < whole && depth % 2 == 1; s++) {
        tile.clear(strips, (s + 1) * length - tile.columns, (s + 1) * length);
      }
      int done = whole * tile.columns;
      if (done < width) {
        int at = whole * length;
        tile.clear(strips, at, at + length);
        tile.copy(
            b, start + done * b.columnStride(), depth, width - done, strips, at, tile.columns);
      }
    }

    private void multiplySliver(
        int rows,
        int width,
        int depth,
        A strips,
        Matrix<A> out,
        int at,
        boolean add,
        Buffers mine) {
      int step = tile.columns;
      int stride = out.rowStride();
      // Adding zeros spares the kernel a branch, for which the JIT would compile it twice.
      A base = add ? out.values() : mine.zeros;
      int down = add ? stride : 0;
      int j = 0;
      for (; rows == ROWS && j + step <= width; j += step) {
        tile.multiply(
            depth,
            mine.sliver,
            strips,
            j * depth,
            base,
            add ? at + j : 0,
            down,
            out.values(),
            at + j,
            stride);
      }
      // A kernel always stores a whole tile, so at the edges it stores into a spare one.
      Matrix<A> edge = mine.edge;
      for (; j < width; j += step) {
        int columns = Math.min(step, width - j);
        if (add) {
          tile.copy(out, at + j, rows, columns, edge.values(), 0, edge.rowStride());
        }
        tile.multiply(
            depth,
            mine.sliver,
            strips,
            j * depth,
            add ? edge.values() : mine.zeros,
            0,
            add ? edge.rowStride() : 0,
            edge.values(),
            0,
            edge.rowStride());
        tile.copy(edge, 0, rows, columns, out.values(), at + j, stride);
      }
    }
  }

  /** A thread's working space. The two large arrays grow on demand, up to their bounds. */
  private final class Buffers {
    private final Tile<A> tile = tiles.get(0);
    private final int widest = tiles.stream().mapToInt(t -> t.columns).max().orElseThrow();
    final A zeros = tile.allocate(widest);
    final A sliver = tile.allocate(ROWS * SLIVER_STRIDE);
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
          : tile.allocate(Math.min(2 * length, maxBytes / tile.elementBytes));
    }
  }
}
