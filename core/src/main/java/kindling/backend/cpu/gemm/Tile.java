package kindling.backend.cpu.gemm;

import java.lang.invoke.VarHandle;
import java.util.List;

/**
 * What {@link Gemm} needs for one array type and one vector width: a kernel that keeps {@link
 * #ROWS} by {@link #columns} results in registers, and the copies that feed it.
 *
 * <p>The kernel reads a <i>sliver</i> of the left operand, whose rows lie {@link #SLIVER_STRIDE}
 * apart, and a <i>strip</i> of the right one, which is dense and {@link #columns} wide. Constant
 * strides let the JIT fold every address into its load and drop the bounds checks.
 */
public abstract class Tile<A> {
  public static final int ROWS = 6;

  /** The rows of a second kernel. With both, any even number from four on needs no padding. */
  static final int SHORT_ROWS = 4;

  /** The most terms that a kernel sums. It decides the rounding, so all tiles share it. */
  public static final int MAX_DEPTH = 320;

  /** An odd number of cache lines, so that the rows spread over the cache's sets. */
  public static final int SLIVER_STRIDE = MAX_DEPTH + 16;

  /**
   * The distance between a turned sliver's terms: JDK 17 drops bounds checks for a power of two.
   */
  static final int TERM_STRIDE = 8;

  /** The distance between turned slivers. */
  public static final int TURNED_LENGTH = MAX_DEPTH * TERM_STRIDE + 16;

  /** Strips are packed this many rows at a time, which keeps both reads and writes in runs. */
  static final int BAND = 8;

  private static final boolean X86 =
      List.of("amd64", "x86_64").contains(System.getProperty("os.arch"));

  private static final boolean AFTER_JDK_17 = Runtime.version().feature() > 17;

  public final int columns;
  final int lanes;
  final int elementBytes;

  Tile(int columns, int lanes, int elementBytes) {
    this.columns = columns;
    this.lanes = lanes;
    this.elementBytes = elementBytes;
  }

  /** How many terms each panel of a product has, but for the last, which may have fewer. */
  static int panelDepth(int depth) {
    return Gemm.ceilDiv(depth, Gemm.ceilDiv(depth, MAX_DEPTH));
  }

  public static int even(int depth) {
    return depth + (depth & 1);
  }

  /**
   * A fence that keeps C2 from loading later rows before it has used the earlier ones, which would
   * spill sums to the stack. It works only in a loop that handles two terms an iteration. Unlike a
   * branch it costs no instruction on x86. Other processors would pay for it, and have enough
   * registers without it.
   */
  static void holdBackLoads() {
    if (X86) {
      VarHandle.acquireFence();
    }
  }

  /**
   * JDK 21 and 25 keep every sum in a register only with a fence after each row, and JDK 17 only
   * with one after every second row. One spilled sum costs a third of the speed, so measure any
   * change to a kernel on all three.
   */
  static void holdBackLoadsAfterJdk17() {
    if (AFTER_JDK_17) {
      holdBackLoads();
    }
  }

  /**
   * Room for an even depth, and one more row so that strips do not compete for the same cache sets.
   */
  public final int stripLength(int depth) {
    return (even(depth) + 1) * columns;
  }

  abstract A allocate(int length);

  abstract void clear(A values, int start, int end);

  /** Copies a block that starts at {@code from.values()[start]} into rows {@code stride} apart. */
  public abstract void copy(
      Matrix<A> from, int start, int height, int width, A to, int at, int stride);

  /**
   * Sums {@code depth} products, an even number, for each result, from zero and in order, with one
   * rounding a term. Each sum is added to the block at {@code base[from]}, whose rows are {@code
   * down} apart, and stored in the block at {@code c[at]}.
   *
   * <p>The scalar and AVX-512 kernels leave their loop, after every second row, on a condition that
   * never holds. Without those branches C2 loads all six rows' values before it uses any, runs out
   * of registers and keeps sums on the stack, which can halve the speed. The two conditions differ
   * so that they cannot be merged.
   */
  public abstract void multiply(
      int depth,
      A slivers,
      int sliver,
      A strips,
      int strip,
      A base,
      int from,
      int down,
      A c,
      int at,
      int stride);

  /** The same for a <i>turned</i> sliver, in which the rows of each term lie side by side. */
  public abstract void multiplyTurned(
      int depth,
      A slivers,
      int sliver,
      A strips,
      int strip,
      A base,
      int from,
      int down,
      A c,
      int at,
      int stride);

  /** The same as {@link #multiply} for the first {@link #SHORT_ROWS} rows alone. */
  public abstract void multiplyShort(
      int depth,
      A slivers,
      int sliver,
      A strips,
      int strip,
      A base,
      int from,
      int down,
      A c,
      int at,
      int stride);

  /** Copies up to {@link #ROWS} rows to the start of a sliver. */
  public void packSliver(Matrix<A> a, int start, int rows, int depth, A sliver) {
    copy(a, start, rows, depth, sliver, 0, SLIVER_STRIDE);
  }

  /**
   * Packs dense columns, which are {@code across} apart, as turned slivers. That needs no
   * transposition. The last sliver's spare rows get any values.
   */
  public void packTurned(A values, int from, int across, int rows, int depth, A slivers) {
    Matrix<A> turned = new Matrix<>(values, 0, across, 1);
    for (int row = 0; row < rows; row += ROWS) {
      copy(
          turned,
          from + row,
          depth,
          Math.min(ROWS, rows - row),
          slivers,
          row / ROWS * TURNED_LENGTH,
          TERM_STRIDE);
    }
  }

  /**
   * Packs a block of {@code b} as strips, with zeros after an odd depth and after the last column.
   */
  public final void packRight(Matrix<A> b, int start, int depth, int width, A strips, int at) {
    clearPadding(depth, width % columns != 0, Gemm.ceilDiv(width, columns), strips, at);
    packRight(b, start, depth, width, false, strips, at, stripLength(depth));
  }

  /** Zeros what follows the last term in each strip, and all of the last strip if it is short. */
  final void clearPadding(int depth, boolean endsShort, int count, A strips, int at) {
    int length = stripLength(depth);
    for (int s = 0; s < count; s++) {
      int used = endsShort && s == count - 1 ? 0 : depth * columns;
      clear(strips, at + s * length + used, at + (s + 1) * length);
    }
  }

  /**
   * Copies some rows of {@code b} into strips that are {@code length} apart.
   *
   * @param overlaps whether the last strip is whole, and so repeats columns of the one before it
   */
  final void packRight(
      Matrix<A> b,
      int start,
      int depth,
      int width,
      boolean overlaps,
      A strips,
      int at,
      int length) {
    int whole = width / columns;
    packStrips(b, start, depth, whole, strips, at, length);
    int rest = width % columns;
    int end = start + width * b.columnStride();
    if (rest > 0 && overlaps) {
      packStrips(
          b, end - columns * b.columnStride(), depth, 1, strips, at + whole * length, length);
    } else if (rest > 0) {
      copy(b, end - rest * b.columnStride(), depth, rest, strips, at + whole * length, columns);
    }
  }

  private void packStrips(
      Matrix<A> b, int start, int depth, int count, A strips, int at, int length) {
    if (b.columnStride() != 1) {
      for (int s = 0; s < count; s++) {
        copy(
            b,
            start + s * columns * b.columnStride(),
            depth,
            columns,
            strips,
            at + s * length,
            columns);
      }
      return;
    }
    // Few strips are packed one at a time, since their rows lie close together anyway.
    int band = count > BAND ? BAND : depth;
    for (int p = 0; p < depth; p += band) {
      for (int s = 0; s < count; s++) {
        packRows(
            b.values(),
            start + p * b.rowStride() + s * columns,
            b.rowStride(),
            Math.min(band, depth - p),
            strips,
            at + s * length + p * columns);
      }
    }
  }

  /** Copies {@code count} dense rows, which are {@code down} apart, into a strip. */
  public void packRows(A values, int from, int down, int count, A strips, int at) {
    copy(new Matrix<>(values, 0, down, 1), from, count, columns, strips, at, columns);
  }
}
