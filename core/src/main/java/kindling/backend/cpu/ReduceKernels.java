package kindling.backend.cpu;

import kindling.ShapeException;
import kindling.backend.Reduce;
import kindling.backend.Strided;
import kindling.backend.cpu.threads.Threads;

/**
 * Reductions. A long axis is cut into blocks of a fixed size whose results are reduced in turn, so
 * the order of a sum follows from the shape alone and its error grows with the logarithm of its
 * length.
 */
final class ReduceKernels {
  /** Elements to a block where the reduced axes are the last ones. Results depend on it. */
  static final int ROW_BLOCK = 2048;

  /** Rows to a block otherwise. Results depend on it. */
  private static final int COLUMN_BLOCK = 128;

  private ReduceKernels() {}

  /** Reduces the middle axis of {@code x}, taken as {@code [outer, length, inner]}. */
  static <A> void reduce(
      Domain<A> domain, Reduce function, Strided x, long length, long inner, Strided out) {
    if (out.count() == 0) {
      return;
    }
    int block = inner == 1 ? ROW_BLOCK : COLUMN_BLOCK;
    long blocks = (length + block - 1) / block;
    Strided partial =
        blocks == 1
            ? out
            : CpuBackend.INSTANCE.allocate(domain.dtype(), new long[] {out.count(), blocks});
    if (inner == 1) {
      rows(domain, function, x, length, blocks, partial);
    } else {
      columns(domain, function, x, length, blocks, inner, partial);
    }
    if (blocks > 1) {
      reduce(domain, function, partial, blocks, inner, out);
      partial.storage().release();
    }
  }

  /** How many rows of a length are worth a thread. */
  static long rowGrain(long length) {
    return Math.max(1, MapKernels.GRAIN / Math.max(1, length));
  }

  private static <A> void rows(
      Domain<A> domain, Reduce function, Strided x, long length, long blocks, Strided out) {
    boolean inPlace = MapKernels.isPlain(domain, x);
    Threads.forRanges(
        out.count(),
        rowGrain(Math.min(length, ROW_BLOCK)),
        (start, end) -> {
          Strip<A> from = new Strip<>(domain, x, 0);
          Strip<A> to = new Strip<>(domain, out, 1);
          long row = start / blocks;
          long done = start % blocks * ROW_BLOCK;
          for (long p = start; p < end; p += Strip.LENGTH) {
            int results = MapKernels.next(p, end);
            to.open(p, results);
            for (int i = 0, runs; i < results; i += runs) {
              int n = (int) Math.min(ROW_BLOCK, length - done);
              // Whole rows, or the whole blocks that are left of a long one.
              runs =
                  !inPlace
                      ? 1
                      : blocks == 1 ? results : (int) Math.min(results - i, (length - done) / n);
              from.read(row * length + done, n);
              domain.reduceRuns(function, from.values, from.at, n, runs, to.values, to.at + i);
              done += (long) runs * n;
              if (done >= length) {
                row += blocks == 1 ? runs : 1;
                done = 0;
              }
            }
            to.commit();
          }
        });
  }

  private static <A> void columns(
      Domain<A> domain,
      Reduce function,
      Strided x,
      long length,
      long blocks,
      long inner,
      Strided out) {
    boolean inPlace = MapKernels.isPlain(domain, x);
    long grain = Math.max(Math.min(inner, Strip.LENGTH), rowGrain(Math.min(length, COLUMN_BLOCK)));
    Threads.forRanges(
        out.count(),
        grain,
        (start, end) -> {
          Strip<A> from = new Strip<>(domain, x, 0);
          Strip<A> to = new Strip<>(domain, out, 1);
          for (long p = start; p < end; ) {
            long column = p % inner;
            long first = p / inner % blocks * COLUMN_BLOCK;
            long source = (p / inner / blocks * length + first) * inner + column;
            int n = (int) Math.min(MapKernels.next(p, end), inner - column);
            to.open(p, n);
            from.read(source, n);
            System.arraycopy(from.values, from.at, to.values, to.at, n);
            int rest = (int) Math.min(COLUMN_BLOCK, length - first) - 1;
            if (inPlace) {
              domain.joinRows(
                  function,
                  from.values,
                  from.at + (int) inner,
                  (int) inner,
                  rest,
                  to.values,
                  to.at,
                  n);
            } else {
              for (long row = 1; row <= rest; row++) {
                from.read(source + row * inner, n);
                domain.joinRows(function, from.values, from.at, 0, 1, to.values, to.at, n);
              }
            }
            to.commit();
            p += n;
          }
        });
  }

  static <A> void argReduce(Domain<A> domain, boolean largest, Strided x, Strided out) {
    int length = rowLength(x);
    Threads.forRanges(
        out.count(),
        rowGrain(length),
        (start, end) -> {
          Strip<A> from = new Strip<>(domain, x, 0);
          Strip<long[]> to = new Strip<>(Domains.LONG, out, 1);
          for (long row = start; row < end; row++) {
            from.read(row * length, length);
            to.open(row, 1);
            to.values[to.at] = domain.argReduce(largest, from.values, from.at, length);
            to.commit();
          }
        });
  }

  /**
   * The size of the last axis, for a kernel that holds a whole row. Only a view can exceed an
   * array.
   */
  static int rowLength(Strided x) {
    if (x.size(-1) > CpuStorage.MAX_COUNT) {
      throw new ShapeException(
          "this operation takes at most "
              + CpuStorage.MAX_COUNT
              + " elements along its dimension, not "
              + x.size(-1));
    }
    return (int) x.size(-1);
  }
}
