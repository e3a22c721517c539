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
import kindling.backend.cpu.threads.Workspaces;
import org.jspecify.annotations.Nullable;

/**
 * Products of a convolution's weight, or its transpose, with many blocks of columns. The weight is
 * packed once, and threads may share it.
 */
final class WeightProducts implements AutoCloseable {
  static final Tile<float[]> TILE = Gemm.FLOAT.tiles().get(0);

  private static final float[] ZEROS = new float[TILE.columns];

  /** How many columns are packed at a time: a few strips, which stay close to the core. */
  private static final int PACKED_COLUMNS = 64;

  private static final Workspaces<float[]> STRIPS =
      new Workspaces<>(
          () -> new float[PACKED_COLUMNS / TILE.columns * TILE.stripLength(Tile.MAX_DEPTH)]);

  private final Matrix<float[]> weight;
  private final int rows;
  private final int depth;
  private final int panelDepth;
  private final int slivers;

  /** How many slivers lie side by side, so that a short depth wastes no room. */
  private final int abreast;

  /**
   * Null for a single row or column, as in a depthwise convolution, which would leave most of a
   * tile empty.
   */
  private final @Nullable Dense<float[]> packed;

  /**
   * {@code weight} is the first group's {@code [rows, depth]} matrix. The others follow it in
   * storage.
   */
  WeightProducts(Matrix<float[]> weight, int groups, int rows, int depth) {
    this.weight = weight;
    this.rows = rows;
    this.depth = depth;
    panelDepth = Tile.even(ceilDiv(depth, ceilDiv(depth, Tile.MAX_DEPTH)));
    slivers = ceilDiv(rows, ROWS);
    abreast = SLIVER_STRIDE / panelDepth;
    packed = rows == 1 || depth == 1 ? null : pack(groups);
  }

  private Dense<float[]> pack(int groups) {
    Dense<float[]> all =
        Dense.allocate(DType.F32, ceilDiv(firstSliver(groups), abreast), ROWS, SLIVER_STRIDE);
    Arrays.fill(all.values, 0, (int) all.view.count(), 0);
    for (int group = 0, sliver = 0; group < groups; group++) {
      for (int p = 0; p < depth; p += panelDepth) {
        for (int i = 0; i < rows; i += ROWS) {
          TILE.copy(
              weight,
              weight.index(i, p) + group * rows * depth,
              Math.min(ROWS, rows - i),
              Math.min(panelDepth, depth - p),
              all.values,
              start(sliver++),
              SLIVER_STRIDE);
        }
      }
    }
    return all;
  }

  private int firstSliver(int group) {
    return group * ceilDiv(depth, panelDepth) * slivers;
  }

  private int start(int sliver) {
    return sliver / abreast * ROWS * SLIVER_STRIDE + sliver % abreast * panelDepth;
  }

  /** How many rows a product writes: whole slivers. */
  static int padded(int rows) {
    return ceilDiv(rows, ROWS) * ROWS;
  }

  /**
   * Both matrices have rows {@code pitch} apart, with room for whole tiles. The operand may be
   * spoiled.
   */
  void multiply(int group, float[] operand, float[] out, int width, int pitch) {
    if (packed == null) {
      multiplyByRows(weight.offset() + group * rows * depth, operand, out, width, pitch);
      return;
    }
    float[] strips = STRIPS.borrow();
    Matrix<float[]> right = new Matrix<>(operand, 0, pitch, 1);
    for (int p = 0, sliver = firstSliver(group); p < depth; p += panelDepth, sliver += slivers) {
      int terms = Math.min(panelDepth, depth - p);
      for (int column = 0; column < width; column += PACKED_COLUMNS) {
        int columns = Math.min(PACKED_COLUMNS, width - column);
        TILE.packRight(right, right.index(p, column), terms, columns, strips, 0);
        for (int i = 0; i < slivers; i++) {
          int left = start(sliver + i);
          for (int j = 0, strip = 0;
              j < columns;
              j += TILE.columns, strip += TILE.stripLength(terms)) {
            int at = i * ROWS * pitch + column + j;
            TILE.multiply(
                Tile.even(terms),
                packed.values,
                left,
                strips,
                strip,
                p == 0 ? ZEROS : out,
                p == 0 ? 0 : at,
                p == 0 ? 0 : pitch,
                out,
                at,
                pitch);
          }
        }
      }
    }
    STRIPS.giveBack(strips);
  }

  private void multiplyByRows(int at, float[] operand, float[] out, int width, int pitch) {
    float[] factors = weight.values();
    for (int row = 0; row < rows; row++) {
      FLOAT.shiftAndScale(operand, 0, 0, factors[at + row], out, row * pitch, width);
    }
    for (int p = 1; p < depth; p++) {
      FLOAT.shiftAndScale(operand, p * pitch, 0, factors[at + p], operand, 0, width);
      FLOAT.map(Binary.ADD, out, 0, operand, 0, out, 0, width);
    }
  }

  @Override
  public void close() {
    if (packed != null) {
      packed.close();
    }
  }
}
