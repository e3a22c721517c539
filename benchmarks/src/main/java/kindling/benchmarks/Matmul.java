package kindling.benchmarks;

import java.util.List;
import kindling.DType;
import kindling.spark.tensor.DistributedTensor;
import kindling.tensor.Rng;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "matmul",
    description = "A cached F64 matrix in blocks of 1024, times itself; twice.")
final class Matmul implements Runnable {
  private static final long BLOCK = 1024;

  @Parameters(arity = "0..1", paramLabel = "SIZE", description = "Default: ${DEFAULT-VALUE}.")
  long size = 4096;

  @Option(names = "--master", paramLabel = "MASTER", description = "Default: ${DEFAULT-VALUE}.")
  String master = "local[2]";

  @Override
  public void run() {
    Result result = new Result("matmul").add("size", size);
    new BenchSession(master)
        .run(
            result,
            spark -> {
              DistributedTensor x =
                  DistributedTensor.on(spark, DType.F64)
                      .blockShape(BLOCK, BLOCK)
                      .rand(Rng.of(0), size, size)
                      .cache();
              x.blocks().count();
              for (String run : List.of("first_seconds", "seconds")) {
                long start = System.nanoTime();
                x.matmul(x).blocks().count();
                result.add(run, (System.nanoTime() - start) / 1e9, 2);
              }
            });
    result.print();
  }
}
