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

  /** The most terms that a kernel sums. It decides the rounding, so all tiles share it. */
  public static final int MAX_DEPTH = 320;

  /** An odd number of cache lines, so that the rows spread over the cache's sets. */
  public static final int SLIVER_STRIDE = MAX_DEPTH + 16;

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

  /**
   * Packs a block of {@code b} as strips, with zeros after an odd depth and after the last column.
   */
  public final void packRight(Matrix<A> b, int start, int depth, int width, A strips) {
    int whole = width / columns;
    packStrips(b, start, depth, whole, strips);
    int length = stripLength(depth);
    for (int s = 0; s < whole && depth % 2 == 1; s++) {
      clear(strips, s * length + depth * columns, (s + 1) * length);
    }
    int done = whole * columns;
    if (done < width) {
      clear(strips, whole * length, (whole + 1) * length);
      copy(
          b, start + done * b.columnStride(), depth, width - done, strips, whole * length, columns);
    }
  }

  /** Packs {@code count} whole strips of {@code b}, {@link #stripLength} apart. */
  private void packStrips(Matrix<A> b, int start, int depth, int count, A strips) {
    int length = stripLength(depth);
    if (b.columnStride() != 1) {
      for (int s = 0; s < count; s++) {
        copy(
            b, start + s * columns * b.columnStride(), depth, columns, strips, s * length, columns);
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
            s * length + p * columns);
      }
    }
  }

  /** Copies {@code count} dense rows, which are {@code down} apart, into a strip. */
  public void packRows(A values, int from, int down, int count, A strips, int at) {
    copy(new Matrix<>(values, 0, down, 1), from, count, columns, strips, at, columns);
  }
}
