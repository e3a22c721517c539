package kindling.benchmarks;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import kindling.DType;
import kindling.Device;
import kindling.KindlingException;
import kindling.backend.cpu.threads.Threads;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@link Tensor#matmul} as users call it, the result's allocation included. */
@Command(
    name = "gemm",
    description = "Matrix products: four shapes in f32, or on a GPU five in f32, f16 and bf16.")
final class GemmBenchmark implements Runnable {
  private static final List<Shape> SHAPES =
      List.of(
          new Shape(128, 128, 128),
          new Shape(128, 784, 512),
          new Shape(1024, 1024, 1024),
          new Shape(2048, 2048, 2048));
  private static final Shape GPU_SHAPE = new Shape(4096, 4096, 4096);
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

  @Mixin final Target target = new Target();

  @Override
  public void run() {
    if (threads < 1) {
      throw new KindlingException("gemm: needs at least one thread, not " + threads);
    }
    List<Shape> shapes = new ArrayList<>(SHAPES);
    Device device = target.device();
    if (device.isCuda()) {
      shapes.add(GPU_SHAPE);
    }
    List<Shape> chosen = target.quick ? shapes.subList(0, 1) : shapes;
    if (device.isCuda()) {
      List.of(DType.F32, DType.F16, DType.BF16).forEach(dtype -> onGpu(device, dtype, chosen));
    } else {
      onCpu(chosen);
    }
  }

  private void onGpu(Device device, DType dtype, List<Shape> shapes) {
    Rng rng = Rng.of(0);
    for (Shape shape : shapes) {
      Tensor a = Tensor.on(device, dtype).rand(rng, shape.m(), shape.k());
      Tensor b = Tensor.on(device, dtype).rand(rng, shape.k(), shape.n());
      Result result = target.result("gemm").add("dtype", dtype.name().toLowerCase(Locale.ROOT));
      print(result, shape, target.nanosOnGpu(() -> a.matmul(b)));
    }
  }

  private void onCpu(List<Shape> shapes) {
    Rng rng = Rng.of(0);
    for (Shape shape : shapes) {
      Tensor a = Tensor.rand(rng, shape.m(), shape.k());
      Tensor b = Tensor.rand(rng, shape.k(), shape.n());
      long calls = Math.max(1, FLOPS_PER_RUN / shape.flops());
      long nanos = Threads.limitedTo(threads, () -> bestNanos(a, b, calls));
      print(target.result("gemm").add("threads", threads), shape, (double) nanos / calls);
    }
  }

  private static void print(Result result, Shape shape, double nanos) {
    result
        .add("m", shape.m())
        .add("k", shape.k())
        .add("n", shape.n())
        .add("gflops", (double) shape.flops() / nanos, 1)
        .print();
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
