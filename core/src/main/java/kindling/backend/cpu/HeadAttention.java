package kindling.backend.cpu;

import static kindling.backend.cpu.Domains.FLOAT;
import static kindling.backend.cpu.gemm.Gemm.ceilDiv;
import static kindling.backend.cpu.gemm.Tile.ROWS;
import static kindling.backend.cpu.gemm.Tile.SLIVER_STRIDE;
import static kindling.backend.cpu.simd.ScoreLoops.QUERIES;

import java.util.Arrays;
import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Reduce;
import kindling.backend.cpu.gemm.Gemm;
import kindling.backend.cpu.gemm.Matrix;
import kindling.backend.cpu.gemm.Tile;
import kindling.internal.OutOfLine;

/**
 * Attention for one head of one sequence at a time, a block of queries after another. A block's
 * weights have a row for each key, for {@link ScoreColumns}, and never leave the cache. No size is
 * above {@link Tile#MAX_DEPTH}. For one thread.
 */
final class HeadAttention implements AutoCloseable {
  /** The narrowest tile, since a head has few columns. */
  private static final Tile<float[]> TILE = Gemm.FLOAT.tiles().get(Gemm.FLOAT.tiles().size() - 1);

  private static final float[] ZEROS = new float[TILE.columns];

  /** One head's operands, and what hides or drops its weights. */
  interface Head {
    int queries();

    int keys();

    Matrix<float[]> query();

    Matrix<float[]> key();

    Matrix<float[]> value();

    /** Makes the scores of masked keys minus infinity. The scores lie {@code stride} apart. */
    void hide(int query, float[] scores, int at, int stride, int n);

    boolean drops();

    /** Writes dropout's factors for a query's first keys. */
    void drawFactors(int query, float[] out, int at, int n);
  }

  private final int width;
  private final int valueWidth;
  private final boolean causal;

  private final Dense<float[]> space;
  private final float[] w;
  private final ScoreColumns columns;
  private final float[] turned = new float[ceilDiv(QUERIES, ROWS) * Tile.TURNED_LENGTH];
  private final float[] sliver = new float[ROWS * SLIVER_STRIDE];

  /** How much of the working space has been given out. The fields below are offsets in it. */
  private int used;

  // Blocks, with a row for each key.
  private final int weights;
  private final int byScores;
  private final int factors;
  private final int spare;

  /** A block's queries, or its upstream gradients, as transposed strips. */
  private final int turnedStrips;

  // Whole operands, as slivers or as strips. Only the first two serve the forward pass.
  private final int keySlivers;
  private final int valueStrips;
  private final int valueSlivers;
  private final int keyStrips;
  private final int queryStrips;
  private final int upstreamStrips;

  // All blocks side by side, as slivers.
  private final int allWeights;
  private final int allByScores;

  /**
   * Whether the products leave out the keys that a causal mask hides. They do not if an operand is
   * not finite, so that zero times infinity is NaN here as in any other attention.
   */
  private boolean skips;

  /**
   * @param longest the most queries or keys of any head
   */
  HeadAttention(
      int longest, int width, int valueWidth, boolean causal, float scale, boolean forGradients) {
    this.width = width;
    this.valueWidth = valueWidth;
    this.causal = causal;
    int widest = Math.max(width, valueWidth);
    int block = (longest + 2 * ROWS) * QUERIES;
    int slivers = (longest + ROWS) * SLIVER_STRIDE;
    int strips = packedLength(longest, widest);
    weights = reserve(block);
    byScores = reserve(block);
    factors = reserve(block);
    spare = reserve(block);
    turnedStrips = reserve(packedLength(widest, QUERIES));
    keySlivers = reserve(slivers);
    valueStrips = reserve(strips);
    // Each pass needs only one of the two.
    keyStrips = valueStrips;
    valueSlivers = reserve(forGradients ? slivers : 0);
    queryStrips = reserve(forGradients ? strips : 0);
    upstreamStrips = reserve(forGradients ? strips : 0);
    allWeights = reserve(forGradients ? slivers : 0);
    allByScores = reserve(forGradients ? slivers : 0);
    space = Dense.allocate(DType.F32, used);
    w = space.values;
    columns = new ScoreColumns(w, scale);
  }

  private int reserve(int length) {
    used += length;
    return used - length;
  }

  private static int packedLength(int depth, int columns) {
    return TILE.stripLength(depth) * ceilDiv(columns, TILE.columns);
  }

  void attend(Head head, Matrix<float[]> out) {
    int keys = head.keys();
    packSlivers(head.key(), keys, width, keySlivers);
    packStrips(head.value(), keys, valueWidth, valueStrips);
    skips = causal && isFinite(keys, valueWidth, valueStrips);
    for (int each = 0; each < head.queries(); each += QUERIES) {
      int first = each;
      OutOfLine.run(() -> attend(head, first, out));
    }
  }

  private void attend(Head head, int first, Matrix<float[]> out) {
    weigh(head, first);
    if (head.drops()) {
      drawFactors(head, first);
      drop(weights, reach(head, first));
    }
    sumOverKeys(head, first, weights, valueStrips, valueWidth, out);
  }

  /** Computes the weights again, which is quicker than to store and fetch them. */
  void gradients(
      Head head,
      Matrix<float[]> upstream,
      Matrix<float[]> byQuery,
      Matrix<float[]> byKey,
      Matrix<float[]> byValue) {
    int keys = head.keys();
    int queries = head.queries();
    packSlivers(head.key(), keys, width, keySlivers);
    packSlivers(head.value(), keys, valueWidth, valueSlivers);
    packStrips(head.key(), keys, width, keyStrips);
    packStrips(upstream, queries, valueWidth, upstreamStrips);
    packStrips(head.query(), queries, width, queryStrips);
    skips =
        causal
            && isFinite(keys, width, keyStrips)
            && isFinite(queries, valueWidth, upstreamStrips)
            && isFinite(queries, width, queryStrips)
            && hasFiniteValues(head);
    for (int each = 0; each < queries; each += QUERIES) {
      int first = each;
      OutOfLine.run(() -> throughSoftmax(head, first, upstream, byQuery));
    }
    OutOfLine.run(() -> sumOverQueries(head, allWeights, upstreamStrips, valueWidth, byValue));
    OutOfLine.run(() -> sumOverQueries(head, allByScores, queryStrips, width, byKey));
  }

  private void throughSoftmax(
      Head head, int first, Matrix<float[]> upstream, Matrix<float[]> byQuery) {
    int keys = reach(head, first);
    weigh(head, first);
    keysTimes(
        valueSlivers, keys, upstream.from(first, 0), count(head, first), valueWidth, byScores);
    if (head.drops()) {
      drawFactors(head, first);
      drop(byScores, keys);
    }
    columns.gradient(byScores, weights, spare, keys);
    if (head.drops()) {
      drop(weights, keys);
    }
    keep(head, first, weights, allWeights);
    keep(head, first, byScores, allByScores);
    sumOverKeys(head, first, byScores, keyStrips, width, byQuery);
  }

  /** Also clears the rows after those in reach that share a sliver with them. */
  private void keep(Head head, int first, int block, int matrix) {
    int keys = reach(head, first);
    Arrays.fill(w, block + keys * QUERIES, block + (keys + ROWS) * QUERIES, 0);
    columns.copy(block, keys + ROWS, matrix + first, SLIVER_STRIDE);
    int count = count(head, first);
    // The last term, if the number of queries is odd.
    for (int key = 0; count % 2 == 1 && key < keys; key++) {
      w[matrix + key * SLIVER_STRIDE + first + count] = 0;
    }
  }

  /** The queries in the block that begins with this one. */
  private static int count(Head head, int first) {
    return Math.min(QUERIES, head.queries() - first);
  }

  /** How many keys take part in a block's products. */
  private int reach(Head head, int first) {
    return skips ? Math.min(head.keys(), first + count(head, first)) : head.keys();
  }

  private boolean isFinite(int depth, int columns, int strips) {
    return Float.isFinite(FLOAT.sum(w, strips, packedLength(depth, columns)));
  }

  private boolean hasFiniteValues(Head head) {
    Arrays.fill(sliver, 0, valueWidth, 0);
    FLOAT.joinRows(Reduce.SUM, w, valueSlivers, SLIVER_STRIDE, head.keys(), sliver, 0, valueWidth);
    return Float.isFinite(FLOAT.sum(sliver, 0, valueWidth));
  }

  /** Writes a block's weights, with zeros for the keys that a query does not see. */
  private void weigh(Head head, int first) {
    int keys = reach(head, first);
    keysTimes(keySlivers, keys, head.query().from(first, 0), count(head, first), width, weights);
    for (int j = 0; j < count(head, first); j++) {
      head.hide(first + j, w, weights + j, QUERIES, keys);
    }
    fillLaterKeys(first, keys, Float.NEGATIVE_INFINITY);
    columns.softmax(weights, keys);
    // A query's NaN has reached them.
    fillLaterKeys(first, keys, 0);
  }

  private void fillLaterKeys(int first, int keys, float value) {
    for (int j = 0; causal && j < QUERIES; j++) {
      for (int key = first + j + 1; key < keys; key++) w[weights + key * QUERIES + j] = value;
    }
  }

  private void drawFactors(Head head, int first) {
    int keys = reach(head, first);
    for (int j = 0; j < count(head, first); j++) {
      head.drawFactors(first + j, w, spare + j * keys, keys);
    }
    Arrays.fill(w, spare + count(head, first) * keys, spare + QUERIES * keys, 0);
    TILE.copy(new Matrix<>(w, 0, 1, keys), spare, keys, QUERIES, w, factors, QUERIES);
  }

  private void drop(int block, int keys) {
    FLOAT.map(Binary.MUL, w, block, w, factors, w, block, keys * QUERIES);
  }

  /** A block from slivers with a row for each key, times the transpose of a few queries' rows. */
  private void keysTimes(
      int slivers, int keys, Matrix<float[]> rows, int count, int depth, int block) {
    if (count < QUERIES) {
      Arrays.fill(w, turnedStrips, turnedStrips + packedLength(depth, QUERIES), 0);
    }
    packStrips(rows.transposed(), depth, count, turnedStrips);
    int even = Tile.even(depth);
    for (int key = 0; key < keys; key += ROWS) {
      int left = slivers + key * SLIVER_STRIDE;
      for (int j = 0, strip = turnedStrips; j < QUERIES; j += TILE.columns) {
        TILE.multiply(even, w, left, w, strip, ZEROS, 0, 0, w, block + key * QUERIES + j, QUERIES);
        strip += TILE.stripLength(depth);
      }
    }
  }

  /** A block's transpose, times strips that have a row for each key. */
  private void sumOverKeys(
      Head head, int first, int block, int strips, int width, Matrix<float[]> out) {
    int keys = reach(head, first);
    int terms = Tile.even(keys);
    int count = count(head, first);
    // The last term if their number is odd, and what the last sliver reads past the block.
    Arrays.fill(w, block + keys * QUERIES, block + (keys + 2) * QUERIES, 0);
    TILE.packTurned(w, block, QUERIES, count, terms, turned);
    for (int i = 0; i < count; i += ROWS) {
      int left = i / ROWS * Tile.TURNED_LENGTH;
      product(true, turned, left, terms, strips, head.keys(), count - i, width, out, first + i);
    }
  }

  /** One of the two matrices of all blocks, times strips that have a row for each query. */
  private void sumOverQueries(Head head, int matrix, int strips, int width, Matrix<float[]> out) {
    int queries = head.queries();
    for (int key = 0; key < head.keys(); key += ROWS) {
      int first = skips ? Math.min(key, Tile.even(queries)) : 0;
      product(
          false,
          w,
          matrix + key * SLIVER_STRIDE + first,
          Tile.even(queries) - first,
          strips + first * TILE.columns,
          queries,
          head.keys() - key,
          width,
          out,
          key);
    }
  }

  /**
   * Writes some terms of a sliver, times strips that were packed with {@code depth} terms, to the
   * output from {@code row} on. That has {@code rows} more.
   */
  private void product(
      boolean isTurned,
      float[] slivers,
      int left,
      int terms,
      int strips,
      int depth,
      int rows,
      int width,
      Matrix<float[]> out,
      int row) {
    boolean whole = rows >= ROWS && width % TILE.columns == 0;
    float[] to = whole ? out.values() : sliver;
    int at = whole ? out.index(row, 0) : 0;
    int stride = whole ? out.rowStride() : SLIVER_STRIDE;
    for (int j = 0; j < width; j += TILE.columns, strips += TILE.stripLength(depth)) {
      if (isTurned) {
        TILE.multiplyTurned(terms, slivers, left, w, strips, ZEROS, 0, 0, to, at + j, stride);
      } else {
        TILE.multiply(terms, slivers, left, w, strips, ZEROS, 0, 0, to, at + j, stride);
      }
    }
    if (!whole) {
      Pixels.copy(
          sliver,
          0,
          SLIVER_STRIDE,
          out.values(),
          out.index(row, 0),
          out.rowStride(),
          Math.min(ROWS, rows),
          width);
    }
  }

  private void packStrips(Matrix<float[]> right, int depth, int columns, int to) {
    OutOfLine.run(() -> TILE.packRight(right, right.offset(), depth, columns, w, to));
  }

  /** With zeros after an odd number of columns, and in the last sliver's spare rows. */
  private void packSlivers(Matrix<float[]> x, int rows, int columns, int to) {
    OutOfLine.run(() -> TILE.copy(x, x.offset(), rows, columns, w, to, SLIVER_STRIDE));
    for (int row = columns % 2 == 1 ? 0 : rows; row < rows + ROWS - 1; row++) {
      int at = to + row * SLIVER_STRIDE;
      Arrays.fill(w, at + (row < rows ? columns : 0), at + Tile.even(columns), 0);
    }
  }

  @Override
  public void close() {
    space.close();
  }
}
