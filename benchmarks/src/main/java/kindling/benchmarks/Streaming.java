package kindling.benchmarks;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import kindling.KindlingException;
import kindling.nn.Loss;
import kindling.optim.Optimizer;
import kindling.spark.train.SparkTrainer;
import kindling.train.Step;
import kindling.train.Trainer;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.storage.RDDInfo;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "streaming",
    description = {
      "Trains the mlp on rows that fit in memory, and on rows of ten times the heap.",
      "It runs on local[2] with a heap of 450 MiB, unless JDK_JAVA_OPTIONS sets another, and needs"
          + " free disk of four times the data. The operating system's page cache may hold the"
          + " files, so this measures the cost of streaming rather than the speed of the disk."
    })
final class Streaming implements Runnable {
  private static final int PIXELS = 784;
  private static final int CLASSES = 10;
  private static final long ROW_BYTES = PIXELS * Float.BYTES;
  private static final long FITTING_ROWS = 80L * Mlp.BATCH;
  private static final long PARTITION_ROWS = 40_000;
  private static final int WARM_UP = 320;

  @Option(
      names = "--times",
      paramLabel = "N",
      description = "The size of the data, in heaps. Default: ${DEFAULT-VALUE}.")
  int times = 10;

  @Option(
      names = "--steps",
      paramLabel = "N",
      description = "Time this many steps of each fit. Default: ${DEFAULT-VALUE}.")
  int steps = 1920;

  @Override
  public void run() {
    if (times < 1 || steps < 1) {
      throw new KindlingException(
          "--times and --steps must be at least 1, not " + times + " and " + steps);
    }
    long heap = Runtime.getRuntime().maxMemory();
    Result result = new Result("streaming").add("heap_mib", heap >> 20).add("steps", steps);
    new BenchSession("local[2]")
        .run(
            result,
            spark -> {
              double fitting = rate(spark, FITTING_ROWS, "in_memory_", result);
              double streamed = rate(spark, times * heap / ROW_BYTES + 1, "streamed_", result);
              result.add("ratio", streamed / fitting, 3);
            });
    Fitting.print(result);
  }

  /** Samples per second after the warm-up. The result also gets where Spark kept the shards. */
  private double rate(SparkSession spark, long rows, String prefix, Result result) {
    List<Step> taken = new ArrayList<>();
    long start = System.nanoTime();
    result.add(prefix + "rows", rows);
    Trainer trainer =
        Trainer.of(Loss.crossEntropy(), Optimizer.adam(1e-3))
            .maxSteps((long) WARM_UP + steps)
            .batchSize(Mlp.BATCH)
            .seed(0)
            .onStep(
                step -> {
                  taken.add(step);
                  if (taken.size() == 1) {
                    result.add(prefix + "start_seconds", (System.nanoTime() - start) / 1e9, 1);
                  } else if (taken.size() == WARM_UP / 2) {
                    addStorage(spark, prefix, result);
                  }
                });
    SparkTrainer.of(trainer).fit(Mlp.network(), frame(spark, rows));
    long examples = taken.stream().skip(WARM_UP).mapToLong(Step::examples).sum();
    long nanos =
        taken.get(taken.size() - 1).elapsed().minus(taken.get(WARM_UP - 1).elapsed()).toNanos();
    double rate = examples * 1e9 / nanos;
    result.add(prefix + "samples_per_second", rate, 1);
    return rate;
  }

  /**
   * Spark's own count of its memory, because its report on an RDD misses a block that was read back
   * into memory from disk.
   */
  private static void addStorage(SparkSession spark, String prefix, Result result) {
    long disk = 0;
    for (RDDInfo cached : spark.sparkContext().getRDDStorageInfo()) {
      disk += cached.diskSize();
    }
    long memory = spark.sparkContext().env().memoryManager().storageMemoryUsed();
    result.add(prefix + "memory_mib", memory >> 20).add(prefix + "disk_mib", disk >> 20);
  }

  /** Rows of Fashion-MNIST's shape, each made from its number when Spark asks for it. */
  private static Dataset<Row> frame(SparkSession spark, long rows) {
    int partitions = (int) Math.max(2, rows / PARTITION_ROWS);
    return spark.createDataFrame(
        spark.range(0, rows, 1, partitions).javaRDD().map(Streaming::row),
        new StructType()
            .add("features", SQLDataTypes.VectorType())
            .add("label", DataTypes.IntegerType));
  }

  private static Row row(long number) {
    SplittableRandom random = new SplittableRandom(number);
    double[] pixels = new double[PIXELS];
    for (int i = 0; i < PIXELS; i++) {
      pixels[i] = random.nextInt(256) / FashionImages.WHITE;
    }
    return RowFactory.create(Vectors.dense(pixels), random.nextInt(CLASSES));
  }
}
