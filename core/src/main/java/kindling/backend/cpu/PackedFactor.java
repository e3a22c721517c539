package kindling.backend.cpu;

import static kindling.backend.cpu.gemm.Gemm.ceilDiv;

import kindling.DType;
import kindling.backend.RepeatedFactor;
import kindling.backend.Strided;
import kindling.backend.Unary;
import kindling.backend.cpu.gemm.Gemm;
import kindling.backend.cpu.gemm.Matrix;
import kindling.backend.cpu.gemm.Packing;
import kindling.backend.cpu.gemm.Tile;
import kindling.backend.cpu.threads.Threads;
import kindling.internal.OutOfLine;
import org.jspecify.annotations.Nullable;

/**
 * An f32 matrix, not empty, in the form in which the product's kernels read it. It is cut into
 * blocks of columns, each of which stays in the cache while all rows are multiplied by it.
 */
final class PackedFactor implements RepeatedFactor {
  /** Up to this many elements, the packed copy surely fits in an array. */
  private static final long LARGEST = 1 << 26;

  /** A core's share of the outer caches. Each block packs the left operand again. */
  private static final int BLOCK_ELEMENTS = 352 << 10;

  /** A block has whole strips of any tile. */
  private static final int BLOCK_UNIT = 64;

  private static final int NARROWEST_BLOCK = 512;

  /** Fewer columns would leave much of a strip empty. */
  private static final int FEWEST_COLUMNS = 32;

  /** With fewer rows, it is quicker to transpose those than to pack the matrix just for them. */
  private static final int FEWEST_ROWS = 256;

  /** Bounds the copy that each thread may make of a weight that is not kept. */
  private static final long LARGEST_FOR_ONE_CALL = 1 << 21;

  /** Is given each part of a product once, while that is in the cache. */
  private interface Finisher {
    Finisher NONE = (row, rows, column, columns) -> {};

    void finish(int row, int rows, int column, int columns);
  }

  private final int width;
  private final int blockWidth;
  private final int blocks;
  private final Packing<float[]> wholeBlock;
  private final Packing<float[]> lastBlock;
  private final Dense<float[]> packed;

  /** How many slivers of a block are worth a thread. */
  private final long grain;

  private PackedFactor(Strided b) {
    int depth = (int) b.size(0);
    width = (int) b.size(1);
    int widest = Math.max(NARROWEST_BLOCK, BLOCK_ELEMENTS / depth);
    blockWidth = ceilDiv(ceilDiv(width, ceilDiv(width, widest)), BLOCK_UNIT) * BLOCK_UNIT;
    blocks = ceilDiv(width, blockWidth);
    wholeBlock = Gemm.FLOAT.packing(depth, blockWidth);
    lastBlock = Gemm.FLOAT.packing(depth, columns(blocks - 1));
    Matrix<float[]> matrix = ProductKernels.matrix(b, 0);
    int panel = wholeBlock.panelDepth();
    int panels = ceilDiv(depth, panel);
    packed =
        PackedWeights.pack(
            b,
            PackedFactor.class,
            start(blocks - 1) + lastBlock.length(),
            blocks * panels,
            (part, out) -> {
              int block = part / panels;
              int row = part % panels * panel;
              Matrix<float[]> own = matrix.from(row, block * blockWidth);
              packing(block).pack(own, row, Math.min(panel, depth - row), out, start(block));
            });
    grain = ReduceKernels.rowGrain((long) depth * columns(0) / 2);
  }

  static PackedFactor of(Strided b) {
    return OutOfLine.get(() -> new PackedFactor(b));
  }

  static boolean takes(Strided b) {
    return b.dtype() == DType.F32 && b.count() > 0 && b.count() <= LARGEST;
  }

  /** Whether the matrix is a weight that is packed once for many products. */
  static boolean isKept(Strided b) {
    return takes(b) && b.size(1) >= FEWEST_COLUMNS && PackedWeights.keeps(b, PackedFactor.class);
  }

  static boolean repays(long rows, Strided b) {
    return (rows >= FEWEST_ROWS
            && b.count() <= LARGEST_FOR_ONE_CALL
            && takes(b)
            && b.size(1) >= FEWEST_COLUMNS)
        || isKept(b);
  }

  private Packing<float[]> packing(int block) {
    return block == blocks - 1 ? lastBlock : wholeBlock;
  }

  private int columns(int block) {
    return Math.min(blockWidth, width - block * blockWidth);
  }

  private int start(int block) {
    return block * wholeBlock.length();
  }

  @Override
  public void multiply(Strided a, @Nullable Strided addend, Strided out) {
    multiply(a, addend, out, Finisher.NONE);
  }

  /** As {@link kindling.backend.Fused#linear}. */
  void linear(
      Strided a,
      @Nullable Strided bias,
      @Nullable Unary activation,
      @Nullable Strided residual,
      Strided sums,
      Strided out) {
    Dense<float[]> from = Dense.of(sums);
    Dense<float[]> to = Dense.of(out);
    try (Dense<float[]> skipped = residual == null ? null : Dense.of(residual)) {
      multiply(
          a,
          bias,
          sums,
          (row, rows, column, columns) -> {
            int runs = columns == width ? 1 : rows;
            int n = rows / runs * columns;
            for (int run = 0, at = row * width + column; run < runs; run++, at += width) {
              if (activation != null) {
                Domains.FLOAT.map(activation, from.values, from.at + at, to.values, to.at + at, n);
              }
              if (skipped != null) {
                Pixels.add(skipped.values, skipped.at + at, to.values, to.at + at, n);
              }
            }
          });
    }
  }

  private void multiply(Strided a, @Nullable Strided addend, Strided out, Finisher finisher) {
    if (out.count() == 0) {
      return;
    }
    Matrix<float[]> left = ProductKernels.matrix(a, 0);
    Matrix<float[]> result = ProductKernels.matrix(out, 0);
    int height = (int) out.size(0);
    int slivers = ceilDiv(height, Tile.ROWS);
    try (Dense<float[]> copy =
        addend == null || addend.layout().stride(1) == 1 ? null : Dense.of(addend)) {
      Matrix<float[]> base =
          addend == null ? null : ProductKernels.matrix(copy == null ? addend : copy.view, 0);
      Threads.forRanges(
          (long) blocks * slivers,
          grain,
          (start, end) -> {
            for (int block = (int) (start / slivers); (long) block * slivers < end; block++) {
              long before = (long) block * slivers;
              multiply(
                  block,
                  (int) Math.max(0, start - before) * Tile.ROWS,
                  (int) Math.min(height, (end - before) * Tile.ROWS),
                  left,
                  base,
                  result,
                  finisher);
            }
          });
    }
  }

  private void multiply(
      int block,
      int firstRow,
      int endRow,
      Matrix<float[]> left,
      @Nullable Matrix<float[]> addend,
      Matrix<float[]> result,
      Finisher finisher) {
    int column = block * blockWidth;
    Matrix<float[]> base = addend == null ? null : addend.from(0, column);
    Matrix<float[]> out = result.from(0, column);
    for (int row = firstRow, rows; row < endRow; row += rows) {
      rows = Packing.blockRows(endRow - row);
      packing(block).multiply(row, rows, left, packed.values, start(block), base, out);
      finisher.finish(row, rows, column, columns(block));
    }
  }

  @Override
  public void close() {
    packed.close();
  }
}
