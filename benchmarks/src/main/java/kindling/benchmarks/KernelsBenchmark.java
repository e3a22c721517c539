package kindling.benchmarks;

import java.util.function.Supplier;
import kindling.DType;
import kindling.KindlingException;
import kindling.backend.cpu.threads.Threads;
import kindling.tensor.Conv;
import kindling.tensor.MemoryScope;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Common operations as users call them, the result's allocation included. */
@Command(name = "kernels", description = "Thirteen common operations; the best of seven runs.")
final class KernelsBenchmark implements Runnable {
  private static final long WARM_UP_NANOS = 2_000_000_000L;
  private static final long RUN_NANOS = 50_000_000L;
  private static final int RUNS = 7;

  @Parameters(arity = "0..1", paramLabel = "THREADS", description = "Default: ${DEFAULT-VALUE}.")
  int threads = 1;

  @Option(
      names = "--side",
      paramLabel = "N",
      description = "The side of the square operands. Default: ${DEFAULT-VALUE}.")
  long side = 1024;

  @Mixin final Target target = new Target();

  /** Keeps the JIT from dropping a result. */
  @Nullable Object sink;

  @Override
  public void run() {
    if (threads < 1) {
      throw new KindlingException("kernels: needs at least one thread, not " + threads);
    }
    long size = target.quick ? 16 : side;
    TensorFactory on = Tensor.on(target.device(), DType.F32);
    Rng rng = Rng.of(0);
    Tensor x = on.randn(rng, size, size);
    Tensor y = on.randn(rng, size, size);
    Tensor row = on.randn(rng, size);
    Tensor images = on.randn(rng, target.quick ? 1 : 64, 32, 14, 14);
    Tensor filters = on.randn(rng, 64, 32, 3, 3);
    Tensor small = on.randn(rng, 4, 4);
    time("add", () -> x.add(y));
    time("add_row", () -> x.add(row));
    time("exp", x::exp);
    time("tanh", x::tanh);
    time("gelu", x::gelu);
    time("sum", x::sum);
    time("sum_dim0", () -> x.sum(0));
    time("softmax", () -> x.softmax(1));
    time("layer_norm", () -> x.layerNorm(row, row));
    time("transpose_copy", () -> x.t().contiguous());
    time("sort", () -> x.sort(1));
    time("conv2d", () -> images.conv2d(filters, Conv.defaults().padding(1)));
    time("add_4x4", () -> small.add(small));
  }

  /** Also inside a scope, as in a step, where the result's memory comes from the pool. */
  private void time(String name, Supplier<Object> kernel) {
    Result result = target.result("kernels");
    if (target.device().isCuda()) {
      result.add("kernel", name).add("microseconds", target.nanosOnGpu(kernel) / 1e3, 2).print();
      return;
    }
    Supplier<Object> inAScope =
        () -> {
          try (MemoryScope ignored = MemoryScope.open()) {
            return kernel.get();
          }
        };
    result
        .add("threads", threads)
        .add("kernel", name)
        .add("microseconds", Threads.limitedTo(threads, () -> bestNanos(kernel)) / 1e3, 2)
        .add(
            "microseconds_in_a_scope",
            Threads.limitedTo(threads, () -> bestNanos(inAScope)) / 1e3,
            2)
        .print();
  }

  private double bestNanos(Supplier<Object> kernel) {
    long warmUps = 0;
    for (long start = System.nanoTime(); System.nanoTime() - start < WARM_UP_NANOS; warmUps++) {
      sink = kernel.get();
    }
    long calls = Math.max(1, warmUps * RUN_NANOS / WARM_UP_NANOS);
    long best = Long.MAX_VALUE;
    for (int run = 0; run < RUNS; run++) {
      long start = System.nanoTime();
      for (long call = 0; call < calls; call++) {
        sink = kernel.get();
      }
      best = Math.min(best, System.nanoTime() - start);
    }
    return (double) best / calls;
  }
}
