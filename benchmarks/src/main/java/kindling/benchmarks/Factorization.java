package kindling.benchmarks;

import java.util.Map;
import kindling.DType;
import kindling.optim.Optimizer;
import kindling.spark.tensor.DistributedOptimizer;
import kindling.spark.tensor.DistributedTensor;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.apache.spark.sql.SparkSession;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "factorization",
    description =
        "Adam on a distributed F32 factor of 16 columns and a local one, on two executor JVMs.")
final class Factorization implements Runnable {
  private static final long RANK = 16;
  private static final long ITEMS = 24;
  private static final int REPORT_EVERY = 50;

  @Parameters(arity = "0..1", paramLabel = "ROWS", description = "Default: ${DEFAULT-VALUE}.")
  long rows = 3_500_000;

  @Option(names = "--steps", paramLabel = "N", description = "Default: ${DEFAULT-VALUE}.")
  int steps = 500;

  @Option(
      names = "--kill-at",
      paramLabel = "STEP",
      description = "Kill an executor before this step.")
  int killAt = -1;

  @Override
  public void run() {
    // The last setting lets a driver start in a heap below Spark's minimum of 450 MiB.
    Map<String, String> settings =
        Map.of("spark.executor.memory", "4g", "spark.testing.reservedMemory", "0");
    new BenchSession("local-cluster[2,1,4096]", settings)
        .run(new Result("factorization"), this::fit);
  }

  private void fit(SparkSession spark) {
    DistributedTensor u = DistributedTensor.randn(spark, Rng.of(1), rows, RANK);
    Tensor v = Tensor.randn(Rng.of(2), RANK, ITEMS);
    DistributedTensor ratings =
        DistributedTensor.randn(spark, Rng.of(3), rows, RANK)
            .matmul(Tensor.randn(Rng.of(4), RANK, ITEMS))
            .cache();
    DistributedOptimizer adam =
        DistributedOptimizer.start(
            Optimizer.adam(0.05).epsilon(1e-12), Map.of("u", u), Map.of("v", v));
    long start = System.nanoTime();
    for (int step = 1; step <= steps; step++) {
      if (step == killAt) {
        killExecutor();
      }
      u.matmul(v).sub(ratings).square().mean().backward();
      adam.step();
      if (step % REPORT_EVERY == 0) {
        new Result("factorization")
            .add("step", step)
            .add("seconds_a_step", (System.nanoTime() - start) / 1e9 / REPORT_EVERY, 2)
            .add("loss", u.matmul(v).sub(ratings).square().mean().item(), 6)
            .add("factor_sum", Double.toHexString(u.to(DType.F64).sum().item() + v.sum().item()))
            .add("factor_mib", (rows * RANK * Float.BYTES) >> 20)
            .add("heap_mib", Runtime.getRuntime().maxMemory() >> 20)
            .print();
        start = System.nanoTime();
      }
    }
  }

  /** The executors of a local cluster are this JVM's only child processes. */
  private static void killExecutor() {
    ProcessHandle.current().children().findFirst().orElseThrow().destroyForcibly();
  }
}
