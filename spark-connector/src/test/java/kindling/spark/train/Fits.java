package kindling.spark.train;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.relu;
import static kindling.nn.Layers.tanh;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.train.Trainer;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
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
