package kindling.benchmarks;

import kindling.spark.tensor.DistributedTensor;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.apache.spark.sql.SparkSession;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "gram",
    description =
        "The Gram matrix and column variances of uniform F32 rows of 256, and of a tenth as many.")
final class Gram implements Runnable {
  private static final long COLUMNS = 256;

  @Parameters(arity = "0..1", paramLabel = "ROWS", description = "Default: ${DEFAULT-VALUE}.")
  long rows = 10_000_000;

  @Option(names = "--master", paramLabel = "MASTER", description = "Default: ${DEFAULT-VALUE}.")
  String master = "local[2]";

  @Override
  public void run() {
    Result result =
        new Result("gram")
            .add("rows", rows)
            .add("heap_mib", Runtime.getRuntime().maxMemory() >> 20);
    new BenchSession(master)
        .run(
            result,
            spark -> {
              time(spark, rows / 20, "warm_up_", result);
              time(spark, rows / 10, "tenth_", result);
              time(spark, rows, "", result);
            });
    result.print();
  }

  /**
   * The rows are made anew for each of the two. Their mean square is 1/3, and their variance 1/12.
   */
  private static void time(SparkSession spark, long count, String prefix, Result result) {
    DistributedTensor x = DistributedTensor.rand(spark, Rng.of(0), count, COLUMNS);
    long start = System.nanoTime();
    Tensor gram = x.t().matmul(x).collect();
    long middle = System.nanoTime();
    Tensor variances = x.variance(0).collect();
    result
        .add(prefix + "gram_seconds", (middle - start) / 1e9, 2)
        .add(prefix + "variance_seconds", (System.nanoTime() - middle) / 1e9, 2)
        .add(prefix + "mean_square", gram.diagonal().mean().item() / (double) count, 5)
        .add(prefix + "variance", variances.mean().item(), 5);
  }
}
