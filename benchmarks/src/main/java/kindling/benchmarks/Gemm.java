package kindling.benchmarks;

import java.util.List;
import kindling.KindlingException;
import kindling.backend.cpu.Threads;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@link Tensor#matmul} as users call it, the result's allocation included. */
@Command(name = "gemm", description = "F32 matrix products of four shapes; the best of seven runs.")
final class Gemm implements Runnable {
  private static final List<Shape> SHAPES =
      List.of(
          new Shape(128, 128, 128),
          new Shape(128, 784, 512),
          new Shape(1024, 1024, 1024),
          new Shape(2048, 2048, 2048));
  private static final long WARM_UP_NANOS = 1_000_000_000L;
  private static final int RUNS = 7;
  private static final long FLOPS_PER_RUN = 4_000_000_000L;

  private record Shape(long m, long k, long n) {
    long flops() {
      return 2 * m * k * n;
    }
  }

  @Parameters(arity = "0..1", paramLabel = "THREADS", description = "Default: ${DEFAULT-VALUE}.")
  int threads = 1;

  @Override
  public void run() {
    if (threads < 1) {
      throw new KindlingException("gemm: needs at least one thread, not " + threads);
    }
    Rng rng = Rng.of(0);
    for (Shape shape : SHAPES) {
      Tensor a = Tensor.rand(rng, shape.m(), shape.k());
      Tensor b = Tensor.rand(rng, shape.k(), shape.n());
      long calls = Math.max(1, FLOPS_PER_RUN / shape.flops());
      long nanos = Threads.limitedTo(threads, () -> bestNanos(a, b, calls));
      new Result("gemm")
          .add("threads", threads)
          .add("m", shape.m())
          .add("k", shape.k())
          .add("n", shape.n())
          .add("gflops", (double) calls * shape.flops() / nanos, 1)
          .print();
    }
  }

  private static long bestNanos(Tensor a, Tensor b, long calls) {
    // Until the kernels are compiled, and the results land on pages that the heap has touched.
    for (long start = System.nanoTime(); System.nanoTime() - start < WARM_UP_NANOS; ) {
      a.matmul(b);
    }
    long best = Long.MAX_VALUE;
    for (int run = 0; run < RUNS; run++) {
      long start = System.nanoTime();
      for (long call = 0; call < calls; call++) {
        a.matmul(b);
      }
      best = Math.min(best, System.nanoTime() - start);
    }
    return best;
  }
}
