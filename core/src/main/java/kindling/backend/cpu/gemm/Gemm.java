package kindling.backend.cpu.gemm;

import static kindling.backend.cpu.gemm.Tile.ROWS;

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
  private final Workspaces<BlockProduct<A>> workspaces;

  /** Each product uses the tile that suits its shape best, and the earliest of equals. */
  Gemm(List<Tile<A>> tiles) {
    this.tiles = tiles;
    workspaces = new Workspaces<>(() -> new BlockProduct<>(tiles.get(0)));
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
      double direct = cycles(tile, m, n, k, b.columnStride());
      double transposed = symmetric ? direct : cycles(tile, n, m, k, a.rowStride()) + 1.5 * m * n;
      if (Math.min(direct, transposed) < least) {
        best = tile;
        transpose = transposed < direct;
        least = Math.min(direct, transposed);
      }
    }
    int threads = (int) Math.max(1, Math.min(Threads.limit(), least / CYCLES_PER_THREAD));

    if (transpose) {
      Matrix<A> turned = addend == null ? null : addend.transposed();
      new SplitProduct<>(
              best, n, m, k, b.transposed(), a.transposed(), turned, c.transposed(), false)
          .run(threads, workspaces);
    } else {
      new SplitProduct<>(best, m, n, k, a, b, addend, c, symmetric).run(threads, workspaces);
    }
    if (symmetric) {
      mirror(best, n, c);
    }
  }

  /** The layout in which a right operand of this size is packed ahead of its products. */
  public Packing<A> packing(int depth, int width) {
    Tile<A> best = tiles.get(0);
    for (Tile<A> tile : tiles) {
      best = cycles(tile, ROWS, width, 1, 1) < cycles(best, ROWS, width, 1, 1) ? tile : best;
    }
    return new Packing<>(best, depth, width, workspaces);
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
   * element of the right operand that cannot be packed as part of a contiguous row.
   */
  private static double cycles(Tile<?> tile, int m, int n, int k, int bStep) {
    double padded = (double) ceilDiv(m, ROWS) * ROWS * ceilDiv(n, tile.columns) * tile.columns;
    double packing = m * 0.25 + n * (bStep == 1 ? 0.25 : 1);
    int termsPerCycle = Math.min(2 * tile.lanes, MOST_BYTES_PER_CYCLE / tile.elementBytes);
    return k * (padded / termsPerCycle + packing);
  }

  /** For a positive {@code dividend}, up to the largest int. */
  public static int ceilDiv(int dividend, int divisor) {
    return (dividend - 1) / divisor + 1;
  }
}
