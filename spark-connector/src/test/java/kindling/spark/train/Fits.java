package kindling.spark.train;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.relu;
import static kindling.nn.Layers.tanh;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.train.Trainer;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** A small classification problem, as tensors and as a frame. */
record Fits(Tensor x, Tensor y) {
  static final int WIDTH = 37;

  static Fits of(long rows) {
    Tensor x = Tensor.on(Device.CPU, DType.F64).randn(Rng.of(rows), rows, WIDTH).relu();
    return new Fits(x, x.narrow(1, 0, 3).argmax(1));
  }

  static Network network() {
    return Network.of(7, linear(WIDTH, 70), relu(), linear(70, 33), tanh(), linear(33, 3));
  }

  static Trainer trainer() {
    return Trainer.of(Loss.crossEntropy(), Optimizer.adam(0.01))
        .epochs(2)
        .batchSize(16)
        .shards(4)
        .seed(5);
  }

  static float[] weights(Network network) {
    return Tensor.cat(
            Stream.concat(
                    network.parameters().values().stream(), network.statistics().values().stream())
                .map(Tensor::flatten)
                .toList(),
            0)
        .toFloatArray();
  }

  static Dataset<Row> frame(
      SparkSession spark, List<Row> rows, int partitions, DataType features, DataType label) {
    StructType schema = new StructType().add("features", features).add("label", label);
    return spark.createDataFrame(
        JavaSparkContext.fromSparkContext(spark.sparkContext()).parallelize(rows, partitions),
        schema);
  }

  /** A column for each tensor, of numbers or nested arrays. */
  static Dataset<Row> frame(SparkSession spark, NamedTensors tensors, int partitions) {
    StructType schema = new StructType();
    for (String name : tensors.names()) {
      DataType type =
          switch (tensors.get(name).dtype()) {
            case I32 -> DataTypes.IntegerType;
            case I64 -> DataTypes.LongType;
            default -> DataTypes.DoubleType;
          };
      for (int axis = 1; axis < tensors.get(name).dim(); axis++) {
        type = DataTypes.createArrayType(type);
      }
      schema = schema.add(name, type);
    }
    List<Row> rows =
        LongStream.range(0, tensors.rows())
            .mapToObj(
                row ->
                    RowFactory.create(
                        tensors.asMap().values().stream()
                            .map(x -> cell(x.select(0, row)))
                            .toArray()))
            .toList();
    return spark.createDataFrame(
        JavaSparkContext.fromSparkContext(spark.sparkContext()).parallelize(rows, partitions),
        schema);
  }

  private static Object cell(Tensor x) {
    if (x.dim() > 0) {
      return LongStream.range(0, x.size(0)).mapToObj(i -> cell(x.select(0, i))).toArray();
    }
    return switch (x.dtype()) {
      case I32 -> Integer.valueOf((int) x.item());
      case I64 -> Long.valueOf(x.toLongArray()[0]);
      default -> Double.valueOf(x.item());
    };
  }

  /** The description of each job that the work starts, but for a fit's placeholder. */
  static List<String> jobs(SparkSession spark, Runnable work) {
    List<String> jobs = new CopyOnWriteArrayList<>();
    listen(
        spark,
        work,
        new SparkListener() {
          @Override
          public void onJobStart(SparkListenerJobStart job) {
            jobs.add(job.properties().getProperty("spark.job.description"));
          }
        });
    jobs.remove("Kindling: watching for cancellation");
    return jobs;
  }

  /** Gives the listener the work's events, and no others. */
  static void listen(SparkSession spark, Runnable work, SparkListener listener) {
    try {
      spark.sparkContext().listenerBus().waitUntilEmpty();
      spark.sparkContext().addSparkListener(listener);
      work.run();
      spark.sparkContext().listenerBus().waitUntilEmpty();
    } catch (TimeoutException e) {
      throw new AssertionError(e);
    } finally {
      spark.sparkContext().removeSparkListener(listener);
    }
  }

  NamedTensors named() {
    return NamedTensors.of(NamedTensors.FEATURES, x, NamedTensors.LABEL, y);
  }

  List<Row> rows(Function<double[], Object> cell) {
    return LongStream.range(0, x.size(0))
        .mapToObj(
            i ->
                RowFactory.create(
                    cell.apply(x.select(0, i).toDoubleArray()), y.select(0, i).item()))
        .toList();
  }

  Dataset<Row> frame(SparkSession spark, int partitions) {
    return frame(
        spark, rows(Vectors::dense), partitions, SQLDataTypes.VectorType(), DataTypes.DoubleType);
  }

  float[] local(Trainer trainer, Network start) {
    Network network = start.copy();
    trainer.fit(network, x, y);
    return weights(network);
  }

  static float[] onSpark(SparkTrainer trainer, Network start, Dataset<Row> frame) {
    Network network = start.copy();
    trainer.fit(network, frame);
    return weights(network);
  }

  void assertSameBits(Trainer trainer, Network start, Dataset<Row> frame) {
    assertArrayEquals(local(trainer, start), onSpark(SparkTrainer.of(trainer), start, frame));
  }

  /** Seeded mixes of rows, partitions, batch size and shards; some span several windows. */
  static void assertSameBitsWhateverTheSizes(SparkSession spark, int trials) {
    Random random = new Random(trials);
    for (int trial = 0; trial < trials; trial++) {
      int batch = 1 + random.nextInt(trial % 3 == 0 ? 4 : 40);
      Fits data = of(1 + random.nextInt(trial % 3 == 1 ? 12 : 400));
      Trainer trainer =
          trainer().batchSize(batch).shards(1 + random.nextInt(Math.min(batch, 9))).seed(trial);
      data.assertSameBits(trainer, network(), data.frame(spark, 1 + random.nextInt(9)));
    }
  }
}
