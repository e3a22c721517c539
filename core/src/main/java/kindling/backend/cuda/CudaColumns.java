package kindling.backend.cuda;

import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

/** Launches the kernels of columns.cu. The parts of a column follow from the shape alone. */
final class CudaColumns {
  private static final int FEWEST_ROWS = 64;
  private static final int MOST_PARTS = 256;

  /** Beyond this, one thread's sum would be long enough to lose precision. */
  private static final long MOST_ROWS = 1 << 19;

  private final Gpu gpu;

  CudaColumns(Gpu gpu) {
    this.gpu = gpu;
  }

  /** Whether a plain sum down such a matrix is quicker here than in reductions.cu. */
  static boolean suit(long rows, long columns) {
    return rows >= FEWEST_ROWS && rows <= MOST_ROWS && (columns >= Launch.WARP / 2 || rows <= 4096);
  }

  void sum(Strided x, Strided sums) {
    run("column_sums", Binary.ADD, x, null, null, null, sums, null);
  }

  void sumGated(Binary function, Strided x, Strided saved, Strided gated, Strided sums) {
    run("gated_column_sums", function, x, saved, null, gated, sums, null);
  }

  /** {@code moments} has the mean and the scale of each row of {@code saved}. */
  void sumNormalized(
      Strided x, Strided saved, Strided moments, Strided sums, Strided weightedSums) {
    run("normalized_column_sums", Binary.ADD, x, saved, moments, null, sums, weightedSums);
  }

  private void run(
      String kernel,
      Binary function,
      Strided x,
      @Nullable Strided saved,
      @Nullable Strided moments,
      @Nullable Strided gated,
      Strided sums,
      @Nullable Strided weightedSums) {
    long columns = sums.count();
    long rows = x.count() / columns;
    long strips = Launch.ceilDiv(columns, Launch.WARP);
    long mostParts = Math.max(1, Math.min(MOST_PARTS, Gpu.MAX_TICKETS / strips));
    long part = Math.max(FEWEST_ROWS, Launch.ceilDiv(rows, mostParts));
    int parts = (int) Launch.ceilDiv(rows, part);
    try (DenseOperands dense = new DenseOperands(x.backend())) {
      gpu.launch("columns", kernel)
          .add(rows)
          .add(columns)
          .add(part)
          .add(function)
          .reads(dense.read(x))
          .reads(dense.readIfAny(saved))
          .reads(moments)
          .writes(gated)
          .writes(dense.written(sums))
          .writes(weightedSums)
          .writes(parts == 1 ? null : dense.scratch(DType.F32, strips, parts, Launch.WARP, 2))
          .tickets(parts == 1 ? 0 : strips)
          .run(strips, parts, 1, Launch.THREADS);
    }
  }
}
