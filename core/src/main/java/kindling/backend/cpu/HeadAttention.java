package kindling.backend.cpu;

import static kindling.backend.cpu.Domains.FLOAT;
import static kindling.backend.cpu.gemm.Gemm.ceilDiv;
import static kindling.backend.cpu.gemm.Tile.ROWS;
import static kindling.backend.cpu.gemm.Tile.SLIVER_STRIDE;

import java.util.Arrays;
import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.cpu.gemm.Gemm;
import kindling.backend.cpu.gemm.Matrix;
import kindling.backend.cpu.gemm.Tile;

/**
 * Attention for one head of one sequence at a time, a sliver of queries after another. The weights
 * are made in the layout in which the product's kernel reads them, and never leave the cache. No
 * size is above {@link Tile#MAX_DEPTH}. For one thread.
 */
final class HeadAttention implements AutoCloseable {
  /** The narrowest, since heads are. */
  private static final Tile<float[]> TILE = Gemm.FLOAT.tiles().get(Gemm.FLOAT.tiles().size() - 1);

  private static final float[] ZEROS = new float[TILE.columns];

  // Offsets in the working space: a sliver of an operand, and one of a result.
  private static final int SLIVER = 0;
  private static final int RESULT = ROWS * SLIVER_STRIDE;

  /** One head's operands, and what hides or drops its weights. */
  interface Head {
    int queries();

    int keys();

    Matrix<float[]> query();

    Matrix<float[]> key();

    Matrix<float[]> value();

    /** Makes the scores of masked keys minus infinity. */
    void hide(int query, float[] scores, int at, int n);

    /** Writes dropout's factors, or returns false if there is no dropout. */
    boolean drawFactors(int query, float[] out, int n);
  }

  private final int width;
  private final int valueWidth;
  private final boolean causal;
  private final float scale;

  private final Dense<float[]> space;

  private final float[] w;

  // More offsets: five packed operands, and two matrices with a row for each query.
  private final int[] strips = new int[5];
  private final int weights;
  private final int byScores;

  /**
   * Whether the products leave out the keys that a causal mask hides. They do not if an operand is
   * not finite, so that zero times infinity is NaN here as in any other attention.
   */
  private boolean skips;

  private final float[] factors = new float[SLIVER_STRIDE];
  private final float[] turned = new float[Tile.TURNED_LENGTH];
  private final float[] terms = new float[SLIVER_STRIDE];

  /**
   * @param longest the most queries or keys of any head
   */
  HeadAttention(
      int longest, int width, int valueWidth, boolean causal, float scale, boolean forGradients) {
    this.width = width;
    this.valueWidth = valueWidth;
    this.causal = causal;
    this.scale = scale;
    int widest = Math.max(width, valueWidth);
    int packed = Math.max(packedLength(widest, longest), packedLength(longest, widest));
    Arrays.setAll(strips, i -> 2 * RESULT + i * packed);
    weights = 2 * RESULT + strips.length * packed;
    int matrix = (forGradients ? longest + ROWS : ROWS) * SLIVER_STRIDE;
    byScores = weights + matrix;
    space = Dense.allocate(DType.F32, byScores + matrix);
    w = space.values;
  }

  private static int packedLength(int depth, int columns) {
    return TILE.stripLength(depth) * ceilDiv(columns, TILE.columns);
  }

  void attend(Head head, Matrix<float[]> out) {
    int keys = head.keys();
    pack(head.key().transposed(), width, keys, 0);
    pack(head.value(), keys, valueWidth, 1);
    skips = causal && isFinite(keys, valueWidth, 1);
    for (int i = 0; i < head.queries(); i += ROWS) {
      int rows = Math.min(ROWS, head.queries() - i);
      weigh(head, i, rows, weights);
      for (int r = 0; r < rows; r++) {
        int seen = seen(head, i + r);
        if (head.drawFactors(i + r, factors, seen)) {
          multiplyByFactors(weights + r * SLIVER_STRIDE, seen);
        }
      }
      multiply(false, weights, reach(head, i + rows - 1), strips[1], keys, valueWidth, RESULT);
      write(rows, valueWidth, out.from(i, 0));
    }
  }

  /** Computes the weights again, which is quicker than to store and fetch them. */
  void gradients(
      Head head,
      Matrix<float[]> upstream,
      Matrix<float[]> byQuery,
      Matrix<float[]> byKey,
      Matrix<float[]> byValue) {
    int keys = head.keys();
    pack(head.key().transposed(), width, keys, 0);
    pack(head.value().transposed(), valueWidth, keys, 1);
    pack(head.key(), keys, width, 2);
    pack(upstream, head.queries(), valueWidth, 3);
    pack(head.query(), head.queries(), width, 4);
    skips =
        causal
            && isFinite(valueWidth, keys, 1)
            && isFinite(keys, width, 2)
            && isFinite(head.queries(), valueWidth, 3)
            && isFinite(head.queries(), width, 4);
    for (int i = 0; i < head.queries(); i += ROWS) {
      int rows = Math.min(ROWS, head.queries() - i);
      int seen = reach(head, i + rows - 1);
      weigh(head, i, rows, weights + i * SLIVER_STRIDE);
      read(upstream.from(i, 0), rows, valueWidth);
      multiply(
          false, SLIVER, valueWidth, strips[1], valueWidth, seen, byScores + i * SLIVER_STRIDE);
      for (int query = i; query < i + rows; query++) {
        throughSoftmax(head, query, end(head, i));
      }
      multiply(false, byScores + i * SLIVER_STRIDE, seen, strips[2], keys, width, RESULT);
      write(rows, width, byQuery.from(i, 0));
    }
    sumOverQueries(head, weights, 3, valueWidth, byValue);
    sumOverQueries(head, byScores, 4, width, byKey);
  }

  private int seen(Head head, int query) {
    return causal ? Math.min(head.keys(), query + 1) : head.keys();
  }

  /** How many keys take part in a query's products. */
  private int reach(Head head, int query) {
    return skips ? seen(head, query) : head.keys();
  }

  private boolean isFinite(int depth, int columns, int slot) {
    return Float.isFinite(FLOAT.sum(w, strips[slot], packedLength(depth, columns)));
  }

  /** How far the products read in the rows of the sliver that begins with this query. */
  private int end(Head head, int first) {
    return Tile.even(reach(head, first + ROWS - 1));
  }

  /** Writes a sliver's weights, with zeros for the keys that a query does not see. */
  private void weigh(Head head, int first, int rows, int to) {
    read(head.query().from(first, 0), rows, width);
    multiply(false, SLIVER, width, strips[0], width, seen(head, first + rows - 1), to);
    for (int r = 0, at = to; r < rows; r++, at += SLIVER_STRIDE) {
      int seen = seen(head, first + r);
      head.hide(first + r, w, at, seen);
      AttentionKernels.softmax(w, at, seen, scale);
      Arrays.fill(
          w,
          at + seen,
          at + Math.max(end(head, first), AttentionKernels.padded(reach(head, first + r))),
          0);
    }
  }

  /** Turns a row's gradient by its weights into that by its scores, and drops the weights. */
  private void throughSoftmax(Head head, int query, int end) {
    int own = weights + query * SLIVER_STRIDE;
    int at = byScores + query * SLIVER_STRIDE;
    int seen = reach(head, query);
    int n = AttentionKernels.padded(seen);
    boolean drops = head.drawFactors(query, factors, seen);
    Arrays.fill(w, at + seen, at + Math.max(n, end), 0);
    if (drops) {
      multiplyByFactors(at, seen);
    }
    FLOAT.map(Binary.MUL, w, at, w, own, terms, 0, n);
    FLOAT.shiftAndScale(w, at, -FLOAT.sum(terms, 0, n), scale, w, at, n);
    FLOAT.map(Binary.MUL, w, at, w, own, w, at, n);
    if (drops) {
      multiplyByFactors(own, seen);
    }
  }

  private void multiplyByFactors(int at, int n) {
    FLOAT.map(Binary.MUL, w, at, factors, 0, w, at, n);
  }

  /**
   * The transpose of one of the two square matrices, times a packed one with a row for each query.
   */
  private void sumOverQueries(Head head, int matrix, int slot, int columns, Matrix<float[]> out) {
    int queries = head.queries();

    // The last term, if their number is odd.
    Arrays.fill(
        w, matrix + queries * SLIVER_STRIDE, matrix + queries * SLIVER_STRIDE + head.keys(), 0);
    for (int j = 0; j < head.keys(); j += ROWS) {
      int rows = Math.min(ROWS, head.keys() - j);
      int first = skips ? Math.min(j, queries) : 0;
      int count = Tile.even(queries - first);
      TILE.packTurned(w, matrix + first * SLIVER_STRIDE + j, SLIVER_STRIDE, rows, count, turned);
      multiply(true, 0, count, strips[slot] + first * TILE.columns, queries, columns, RESULT);
      write(rows, columns, out.from(j, 0));
    }
  }

  private void pack(Matrix<float[]> right, int depth, int columns, int slot) {
    TILE.packRight(right, right.offset(), depth, columns, w, strips[slot]);
  }

  private void read(Matrix<float[]> x, int rows, int columns) {
    TILE.packSliver(x, x.offset(), rows, columns, w);
    for (int r = 0; r < rows && columns % 2 == 1; r++) w[SLIVER + r * SLIVER_STRIDE + columns] = 0;
  }

  private void write(int rows, int columns, Matrix<float[]> out) {
    Pixels.copy(
        w, RESULT, SLIVER_STRIDE, out.values(), out.offset(), out.rowStride(), rows, columns);
  }

  /** Some terms of a sliver, times strips that were packed with {@code depth} terms. */
  private void multiply(
      boolean isTurned, int left, int count, int right, int depth, int columns, int to) {
    int even = Tile.even(count);
    for (int j = 0, strip = right;
        j < columns;
        j += TILE.columns, strip += TILE.stripLength(depth)) {
      if (isTurned) {
        TILE.multiplyTurned(even, turned, left, w, strip, ZEROS, 0, 0, w, to + j, SLIVER_STRIDE);
      } else {
        TILE.multiply(even, w, left, w, strip, ZEROS, 0, 0, w, to + j, SLIVER_STRIDE);
      }
    }
  }

  @Override
  public void close() {
    space.close();
  }
}
