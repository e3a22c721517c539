package kindling.backend.cpu;

import java.util.stream.IntStream;
import kindling.backend.Strided;
import kindling.backend.cpu.gemm.FloatTile;
import kindling.backend.cpu.gemm.Matrix;
import kindling.backend.cpu.threads.Threads;

/**
 * Copies between views whose elements lie closest along different axes. Following either view's
 * order would use one element of each cache line of the other, so the copy goes through small
 * square tiles: read along one axis, and written along the other.
 */
final class TransposedCopy {
  private static final int SIDE = 64;

  /** Not a power of two, so that a column of the tile spreads over the cache's sets. */
  private static final int PITCH = SIDE + 16;

  /** Smaller copies stay in the cache, and shorter sides cost more in calls than they save. */
  private static final int SMALLEST = 1 << 12;

  private static final int SHORTEST_SIDE = 8;

  /** Has a quicker turn for the commonest type. */
  private static final FloatTile FLOATS = new FloatTile();

  private TransposedCopy() {}

  /** Writes the transpose of a small block, whose dense rows are {@code step} apart. */
  static void of(
      float[] x, int from, int step, int rows, int columns, float[] out, int at, int stride) {
    if (rows == 1 && stride == 1) {
      System.arraycopy(x, from, out, at, columns);
    } else {
      FLOATS.copy(new Matrix<>(x, from, 1, step), from, columns, rows, out, at, stride);
    }
  }

  /** Copies images of which either may have its channels last. */
  static void ofImages(Strided x, Strided out) {
    long[] flat = {x.size(0), x.size(1), x.count(2, x.rank())};
    Strided from = x.count() == 0 ? null : x.view(flat);
    Strided to = x.count() == 0 ? null : out.view(flat);
    if (x.layout().stride(1) == 1 && out.layout().stride(1) == 1) {
      MapKernels.copy(x.moveLast(1), out.moveLast(1));
    } else if (from != null && to != null) {
      MapKernels.copy(from, to);
    } else {
      MapKernels.copy(x, out);
    }
  }

  /** False, with nothing written, where a copy in row-major order is as good. */
  static <A> boolean copy(Domain<A> domain, Strided x, Strided out) {
    if (x.count() < SMALLEST) {
      return false;
    }
    int read = closest(x);
    int written = closest(out);
    if (read < 0 || written < 0 || read == written) {
      return false;
    }
    int[] order =
        IntStream.concat(
                IntStream.range(0, x.rank()).filter(axis -> axis != read && axis != written),
                IntStream.of(read, written))
            .toArray();
    tiles(domain, x.permute(order), Domains.of(out.dtype()), out.permute(order));
    return true;
  }

  /** The axis with the smallest stride among those long enough for a tile, or -1. */
  private static int closest(Strided view) {
    int best = -1;
    long smallest = Long.MAX_VALUE;
    for (int axis = 0; axis < view.rank(); axis++) {
      long stride = Math.abs(view.layout().stride(axis));
      if (view.size(axis) >= SHORTEST_SIDE && stride != 0 && stride < smallest) {
        best = axis;
        smallest = stride;
      }
    }
    return best;
  }

  /** {@code x} is read down the columns of its last two axes, and {@code out} written by rows. */
  private static <A, B> void tiles(Domain<A> from, Strided x, Domain<B> to, Strided out) {
    int rows = (int) x.size(-2);
    int columns = (int) x.size(-1);
    int xDown = (int) x.layout().stride(-2);
    int xAcross = (int) x.layout().stride(-1);
    int outDown = (int) out.layout().stride(-2);
    int outAcross = (int) out.layout().stride(-1);
    Object source = CpuStorage.array(x);
    Object target = CpuStorage.array(out);
    boolean denseIn = x.dtype() == from.dtype() && xDown == 1;
    boolean denseOut = out.dtype() == from.dtype() && outAcross == 1;
    long bands = (rows - 1L) / SIDE + 1;
    Threads.forRanges(
        x.count(0, x.rank() - 2) * bands,
        Math.max(1, MapKernels.GRAIN / ((long) Math.min(SIDE, rows) * columns)),
        (start, end) -> {
          Walk xCorners = corners(x);
          Walk outCorners = corners(out);
          A tile = Scratch.array(from, 0, SIDE * PITCH);
          A line = Scratch.array(from, 1, SIDE);
          B cast = Scratch.array(to, 2, SIDE);
          @SuppressWarnings("unchecked") // Used only where the output is stored as A.
          A direct = denseOut ? (A) target : line;
          for (long band = start; band < end; band++) {
            xCorners.seek(band / bands);
            outCorners.seek(band / bands);
            int top = (int) (band % bands) * SIDE;
            int height = Math.min(SIDE, rows - top);
            for (int left = 0, width; left < columns; left += width) {
              width = Math.min(SIDE, columns - left);
              int p = (int) xCorners.offset + top * xDown + left * xAcross;
              int q = (int) outCorners.offset + top * outDown + left * outAcross;
              if (denseIn && denseOut && tile instanceof float[] floats) {
                FLOATS.copy(
                    new Matrix<>((float[]) source, p, 1, xAcross),
                    p,
                    height,
                    width,
                    floats,
                    0,
                    PITCH);
                FLOATS.copy(
                    new Matrix<>(floats, 0, PITCH, 1),
                    0,
                    height,
                    width,
                    (float[]) target,
                    q,
                    outDown);
                continue;
              }
              for (int j = 0; j < width; j++, p += xAcross) {
                if (denseIn) {
                  System.arraycopy(source, p, tile, j * PITCH, height);
                } else {
                  from.load(x.dtype(), source, p, xDown, tile, j * PITCH, height);
                }
              }
              for (int i = 0; i < height; i++, q += outDown) {
                from.load(from.dtype(), tile, i, PITCH, direct, denseOut ? q : 0, width);
                if (!denseOut) {
                  to.convert(line, 0, cast, 0, width);
                  to.store(cast, 0, out.dtype(), target, q, outAcross, width);
                }
              }
            }
          }
        });
  }

  /** The first element of each matrix. */
  private static Walk corners(Strided view) {
    return new Walk(view.slice(view.rank() - 1, 0, 1, 1).slice(view.rank() - 2, 0, 1, 1).layout());
  }
}
