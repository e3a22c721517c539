package kindling.backend.cpu;

import static kindling.backend.cpu.Domains.FLOAT;

import java.util.concurrent.atomic.AtomicBoolean;
import kindling.backend.Binary;
import kindling.backend.Strided;
import kindling.backend.cpu.threads.Threads;

/** The passes over a step's dense f32 gradients that come before the optimizer's. */
final class GradientKernels {
  /** The squares of so many strips make one partial sum. Results depend on it. */
  private static final int BLOCK = 16 * Strip.LENGTH;

  private GradientKernels() {}

  /** Adds, and checks each strip of the sum while that is in the cache. */
  static boolean addAndCheck(Strided left, Strided right, Strided sum) {
    Dense<float[]> a = Dense.of(left);
    Dense<float[]> b = Dense.of(right);
    Dense<float[]> out = Dense.of(sum);
    AtomicBoolean finite = new AtomicBoolean(true);
    Threads.forRanges(
        sum.count(),
        MapKernels.GRAIN,
        (start, end) -> {
          for (int p = (int) start, n; p < end; p += n) {
            n = MapKernels.next(p, end);
            FLOAT.map(
                Binary.ADD, a.values, a.at + p, b.values, b.at + p, out.values, out.at + p, n);
            if (!Float.isFinite(FLOAT.sum(out.values, out.at + p, n))) {
              finite.set(false);
            }
          }
        });
    return finite.get();
  }

  static double sumOfSquares(Strided gradient) {
    Dense<float[]> x = Dense.of(gradient);
    double[] partials = new double[(int) ((gradient.count() + BLOCK - 1) / BLOCK)];
    Threads.forRanges(
        gradient.count(),
        BLOCK,
        (start, end) -> {
          for (int p = (int) start, n; p < end; p += n) {
            n = MapKernels.next(p, end);
            partials[p / BLOCK] += FLOAT.rows.sumOfSquares(x.values, x.at + p, n, 0);
          }
        });
    double total = 0;
    for (double partial : partials) {
      total += partial;
    }
    return total;
  }
}
