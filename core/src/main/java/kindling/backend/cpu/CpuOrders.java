package kindling.backend.cpu;

import kindling.backend.Orders;
import kindling.backend.Strided;
import kindling.backend.cpu.threads.Threads;

/** Scans and sorts. A row stays on one thread. */
final class CpuOrders implements Orders {
  /** About how many times more an element costs to sort than to add. */
  private static final long SORT_COST = 16;

  /** In a long row, to select one element in this many takes as long as to sort them all. */
  private static final long SELECTED_SHARE = 32;

  @Override
  public void scan(boolean multiply, Strided x, Strided out) {
    scan(Domains.of(x.dtype()), multiply, x, out);
  }

  private static <A> void scan(Domain<A> domain, boolean multiply, Strided x, Strided out) {
    if (x.count() == 0) {
      return;
    }
    long length = x.size(-1);
    Threads.forRanges(
        x.count() / length,
        ReduceKernels.rowGrain(length),
        (start, end) -> {
          Strip<A> from = new Strip<>(domain, x, 0);
          Strip<A> to = new Strip<>(domain, out, 1);
          for (long row = start; row < end; row++) {
            Running running = new Running(multiply);
            long stop = (row + 1) * length;
            for (long p = row * length; p < stop; p += Strip.LENGTH) {
              int n = (int) Math.min(Strip.LENGTH, stop - p);
              from.read(p, n);
              to.open(p, n);
              running.extend(from.values, from.at, to.values, to.at, n);
              to.commit();
            }
          }
        });
  }

  /** A running total. Floats are totalled in f64, or a sum of ones would stall at 2^24. */
  private static final class Running {
    private final boolean multiply;
    private double real;
    private long whole;

    Running(boolean multiply) {
      this.multiply = multiply;
      whole = multiply ? 1 : 0;
      real = multiply ? 1 : 0;
    }

    void extend(Object run, int xAt, Object results, int at, int n) {
      double total = real;
      if (run instanceof float[] x) {
        float[] out = (float[]) results;
        for (int i = 0; i < n; i++) {
          total = multiply ? total * x[xAt + i] : total + x[xAt + i];
          out[at + i] = (float) total;
        }
      } else if (run instanceof double[] x) {
        double[] out = (double[]) results;
        for (int i = 0; i < n; i++) {
          total = multiply ? total * x[xAt + i] : total + x[xAt + i];
          out[at + i] = total;
        }
      } else {
        long[] x = (long[]) run;
        long[] out = (long[]) results;
        for (int i = 0; i < n; i++) {
          whole = multiply ? whole * x[xAt + i] : whole + x[xAt + i];
          out[at + i] = whole;
        }
      }
      real = total;
    }
  }

  @Override
  public void argsort(boolean descending, Strided x, Strided out) {
    if (x.count() == 0) {
      return;
    }
    int length = ReduceKernels.rowLength(x);
    Threads.forRanges(
        x.count() / length,
        ReduceKernels.rowGrain(SORT_COST * length),
        (start, end) -> {
          Strip<?> from = Strip.of(x, 0);
          Strip<long[]> to = new Strip<>(Domains.LONG, out, 1);
          RadixSort sort = new RadixSort(length, descending);
          for (long row = start; row < end; row++) {
            from.read(row * length, length);
            to.open(row * length, length);
            sort.positions(from.values, from.at, to.values, to.at);
            to.commit();
          }
        });
  }

  @Override
  public void select(boolean descending, Strided x, Strided out) {
    if (out.count() == 0) {
      return;
    }
    int length = ReduceKernels.rowLength(x);
    int count = (int) out.size(-1);
    if (count > 1 + length / SELECTED_SHARE) {
      Orders.super.select(descending, x, out);
      return;
    }
    Threads.forRanges(
        x.count() / length,
        ReduceKernels.rowGrain(length),
        (start, end) -> {
          Strip<?> from = Strip.of(x, 0);
          Strip<long[]> to = new Strip<>(Domains.LONG, out, 1);
          Selection selection = new Selection(length, count, descending);
          for (long row = start; row < end; row++) {
            from.read(row * length, length);
            to.open(row * count, count);
            selection.positions(from.values, from.at, to.values, to.at);
            to.commit();
          }
        });
  }
}
