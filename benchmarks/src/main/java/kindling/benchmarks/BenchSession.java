package kindling.benchmarks;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import kindling.Device;
import kindling.nn.Network;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.train.SparkTrainer;
import kindling.tensor.Tensor;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** The Spark that a workload runs on: Kryo on, and otherwise Spark's defaults. */
record BenchSession(String master, Map<String, String> settings) {
  private static final int BLOCK_ROWS = 1000;

  BenchSession(String master) {
    this(master, Map.of());
  }

  void train(Network network, LabelledRows examples, Device device, TimedFit fit, Result result) {
    run(
        result,
        spark -> {
          Dataset<Row> frame =
              examples instanceof FashionImages images
                  ? frame(spark, images)
                  : frame(spark, (Tokens) examples);
          fit.run(
              network,
              trainer -> SparkTrainer.of(trainer.device(device)).fit(network, frame),
              /* oneJvm= */ spark.sparkContext().isLocal(),
              result);
        });
  }

  /** Starts Spark for {@code work}, and notes in the result which Spark it was. */
  void run(Result result, Consumer<SparkSession> work) {
    SparkConf conf =
        new SparkConf()
            .setMaster(master)
            .setAppName("kindling bench")
            .set("spark.serializer", KryoSerializer.class.getName())
            .setIfMissing("spark.ui.enabled", "false")
            .setJars(new String[] {jarOf(Tensor.class), jarOf(BenchSession.class)});
    settings.forEach(conf::setIfMissing);
    if (master.startsWith("local")) {
      conf.setIfMissing("spark.driver.host", "127.0.0.1");
    }
    SparkSession spark = SparkSession.builder().config(conf).getOrCreate();
    try {
      result.add("spark", spark.version()).add("master", master);
      work.accept(spark);
    } finally {
      spark.stop();
    }
  }

  /** A URL: Spark's {@code jarOfClass} gives an escaped path, which Spark itself cannot open. */
  private static String jarOf(Class<?> type) {
    return type.getProtectionDomain().getCodeSource().getLocation().toString();
  }

  /** Columns {@code features}, a vector of values from 0 to 1, and {@code label}. */
  static Dataset<Row> frame(SparkSession spark, FashionImages images) {
    Tensor table = Tensor.cat(List.of(images.labels().unsqueeze(1), images.pixels()), 1);
    return spark.createDataFrame(
        rows(spark, table, BenchSession::image),
        new StructType()
            .add("features", SQLDataTypes.VectorType())
            .add("label", DataTypes.IntegerType));
  }

  /** Columns {@code features} and {@code label}, both arrays of tokens. */
  private static Dataset<Row> frame(SparkSession spark, Tokens tokens) {
    DataType array = DataTypes.createArrayType(DataTypes.IntegerType, false);
    return spark.createDataFrame(
        rows(spark, tokens.sequences(), BenchSession::sequence),
        new StructType().add("features", array).add("label", array));
  }

  private static JavaRDD<Row> rows(SparkSession spark, Tensor table, Function<Tensor, Row> row) {
    return DistributedTensor.of(spark, table, BLOCK_ROWS, table.size(1))
        .blocks()
        .values()
        .flatMap(
            block ->
                LongStream.range(0, block.size(0)).mapToObj(i -> block.select(0, i)).iterator())
        .map(row);
  }

  private static Row image(Tensor row) {
    double[] labelAndPixels = row.toDoubleArray();
    double[] features = new double[labelAndPixels.length - 1];
    Arrays.setAll(features, i -> labelAndPixels[i + 1] / FashionImages.WHITE);
    return RowFactory.create(Vectors.dense(features), (int) labelAndPixels[0]);
  }

  private static Row sequence(Tensor row) {
    int[] tokens = row.toIntArray();
    return RowFactory.create(
        Arrays.copyOf(tokens, tokens.length - 1), Arrays.copyOfRange(tokens, 1, tokens.length));
  }
}
