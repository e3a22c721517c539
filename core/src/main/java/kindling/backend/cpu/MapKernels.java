package kindling.backend.cpu;

import kindling.DType;
import kindling.Layout;
import kindling.backend.Binary;
import kindling.backend.Operand;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.backend.Unary;
import kindling.backend.cpu.threads.Threads;
import org.jspecify.annotations.Nullable;

/** The element-wise kernels: fill, copy and cast, maps and selection. */
final class MapKernels {
  /** Fewer elements than this are done before another thread has woken. */
  static final int GRAIN = 1 << 16;

  /** Shorter runs are better gathered into strips, to save calls. */
  private static final int SHORTEST_REPEATED = 64;

  private MapKernels() {}

  static int next(long position, long end) {
    return (int) Math.min(Strip.LENGTH, end - position);
  }

  static <A> void fill(Domain<A> domain, Scalar value, Strided out) {
    Scalar stored = out.dtype() == DType.BOOL ? Scalar.of(value.real() != 0 ? 1L : 0L) : value;
    Threads.forRanges(
        out.count(),
        GRAIN,
        (start, end) -> {
          Strip<A> to = new Strip<>(domain, out, 0);
          for (long p = start; p < end; p += Strip.LENGTH) {
            int n = next(p, end);
            to.open(p, n);
            domain.fill(stored, to.values, to.at, n);
            to.commit();
          }
        });
  }

  static void copy(Strided x, Strided out) {
    Domain<?> domain = Domains.of(x.dtype());
    if (x.count() == 0) {
      return;
    }
    if (x.dtype() == out.dtype() && x.layout().isContiguous() && out.layout().isContiguous()) {
      System.arraycopy(
          CpuStorage.array(x),
          (int) x.layout().offset(),
          CpuStorage.array(out),
          (int) out.layout().offset(),
          (int) x.count());
    } else if (out.dtype() == DType.BOOL && x.dtype().isFloatingPoint()) {
      map(domain, Binary.NE, x, Scalar.of(0), out);
    } else if (!TransposedCopy.copy(domain, x, out)) {
      copy(domain, x, out);
    }
  }

  private static <A> void copy(Domain<A> domain, Strided x, Strided out) {
    Threads.forRanges(
        out.count(),
        GRAIN,
        (start, end) -> {
          Strip<A> from = new Strip<>(domain, x, 0);
          Strip<?> to = Strip.of(out, 1);
          for (long p = start; p < end; ) {
            int n = to.fit(p, from.fit(p, next(p, end)));
            from.read(p, n);
            cast(from.values, from.at, to, p, n);
            p += n;
          }
        });
  }

  /** Writes a run of any domain. */
  static <B> void cast(Object values, int at, Strip<B> to, long position, int n) {
    to.open(position, n);
    to.domain().convert(values, at, to.values, to.at, n);
    to.commit();
  }

  static <A> void map(Domain<A> domain, Unary function, Strided x, Strided out) {
    Threads.forRanges(
        out.count(),
        GRAIN,
        (start, end) -> {
          Strip<A> from = new Strip<>(domain, x, 0);
          Strip<A> to = new Strip<>(domain, out, 1);
          for (long p = start; p < end; ) {
            int n = from.fit(p, next(p, end));
            from.read(p, n);
            to.open(p, n);
            domain.map(function, from.values, from.at, to.values, to.at, n);
            to.commit();
            p += n;
          }
        });
  }

  static <A> void map(Domain<A> domain, Binary function, Operand a, Operand b, Strided out) {
    if (a instanceof Strided x
        && b instanceof Strided y
        && isPlain(domain, x)
        && y.dtype() == domain.dtype()
        && isPlain(domain, out)) {
      Strided run = repeatedRun(y);
      if (run != null) {
        mapPlain(domain, function, x, run, out);
        return;
      }
    }
    boolean foreign = !Domains.of(out.dtype()).equals(domain);
    boolean denseMask = foreign && out.dtype() == DType.BOOL && out.layout().isContiguous();
    Threads.forRanges(
        out.count(),
        GRAIN,
        (start, end) -> {
          Strip<A> left = new Strip<>(domain, a, 0);
          Strip<A> right = new Strip<>(domain, b, 1);
          Strip<A> to = new Strip<>(domain, out, 2);
          Strip<?> mask = foreign ? Strip.of(out, 3) : null;
          for (long p = start; p < end; ) {
            int n = right.fit(p, left.fit(p, next(p, end)));
            left.read(p, n);
            right.read(p, n);
            to.open(p, n);
            domain.map(function, left.values, left.at, right.values, right.at, to.values, to.at, n);
            if (mask == null) {
              to.commit();
            } else if (denseMask && to.values instanceof float[] truths) {
              narrow(truths, (byte[]) CpuStorage.array(out), (int) (out.layout().offset() + p), n);
            } else {
              cast(to.values, to.at, mask, p, n);
            }
            p += n;
          }
        });
  }

  /**
   * Whether the elements are one dense run of the domain's own type, and so need no {@link Strip}.
   */
  static boolean isPlain(Domain<?> domain, Strided x) {
    return x.dtype() == domain.dtype() && x.layout().isContiguous();
  }

  /** The dense run that a view consists of, once or, like a bias, many times; or else null. */
  private static @Nullable Strided repeatedRun(Strided view) {
    if (view.layout().isContiguous()) {
      return view;
    }
    Layout runs = Strided.merged(view.layout());
    return runs.rank() == 2
            && runs.stride(0) == 0
            && runs.stride(1) == 1
            && runs.size(1) >= SHORTEST_REPEATED
        ? new Strided(view.storage(), runs).select(0, 0)
        : null;
  }

  private static <A> void mapPlain(
      Domain<A> domain, Binary function, Strided a, Strided run, Strided out) {
    Dense<A> x = Dense.of(a);
    Dense<A> y = Dense.of(run);
    Dense<A> to = Dense.of(out);
    int period = (int) run.count();
    Threads.forRanges(
        out.count(),
        GRAIN,
        (start, end) -> {
          for (int p = (int) start, n; p < end; p += n) {
            int within = p % period;
            n = Math.min(next(p, end), period - within);
            domain.map(
                function, x.values, x.at + p, y.values, y.at + within, to.values, to.at + p, n);
          }
        });
  }

  /** Stores a comparison's ones and zeros, which differ in the top bits of the exponent. */
  private static void narrow(float[] truths, byte[] out, int at, int n) {
    for (int i = 0; i < n; i++) out[at + i] = (byte) (Float.floatToRawIntBits(truths[i]) >>> 29);
  }

  static <A> void where(Domain<A> domain, Strided condition, Operand a, Operand b, Strided out) {
    Threads.forRanges(
        out.count(),
        GRAIN,
        (start, end) -> {
          Strip<long[]> test = new Strip<>(Domains.LONG, condition, 0);
          Strip<A> yes = new Strip<>(domain, a, 1);
          Strip<A> no = new Strip<>(domain, b, 2);
          Strip<A> to = new Strip<>(domain, out, 3);
          for (long p = start; p < end; p += Strip.LENGTH) {
            int n = next(p, end);
            test.read(p, n);
            yes.read(p, n);
            no.read(p, n);
            to.open(p, n);
            domain.where(
                test.values, test.at, yes.values, yes.at, no.values, no.at, to.values, to.at, n);
            to.commit();
          }
        });
  }
}
