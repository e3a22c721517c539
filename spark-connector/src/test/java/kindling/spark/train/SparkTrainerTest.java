package kindling.spark.train;

import static kindling.nn.Layers.flatten;
import static kindling.nn.Layers.linear;
import static org.apache.spark.sql.functions.col;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.DataException;
import kindling.KindlingException;
import kindling.nn.Init;
import kindling.nn.Layer;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.Parameter;
import kindling.nn.Pass;
import kindling.optim.Optimizer;
import kindling.spark.Sessions;
import kindling.spark.tensor.DistributedTensor;
import kindling.tensor.Tensor;
import kindling.train.Trainer;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(120)
class SparkTrainerTest {
  private static SparkSession spark;
  private final Fits data = Fits.of(90);

  @BeforeAll
  static void start() {
    spark = Sessions.shared(Sessions.KRYO);
  }

  @AfterEach
  void nothingStaysCached() {
    assertTrue(spark.sparkContext().getPersistentRDDs().isEmpty());
  }

  @Test
  void weightsAreTheLocalTrainersWhateverTheSizes() {
    Fits.assertSameBitsWhateverTheSizes(spark, 12);
  }

  @Test
  void theShardCountFollowsTheSlotsAndWorkersMayBeFewer() {
    Trainer unset = Trainer.of(Loss.crossEntropy(), Optimizer.sgd(0.1));
    Network network = Fits.network();
    assertEquals(
        2, SparkTrainer.of(unset).maxWorkers(1).fit(network, data.frame(spark, 5)).shards());
    assertArrayEquals(data.local(unset.shards(2), Fits.network()), Fits.weights(network));
  }

  @Test
  void sparseVectorsAndArraysTrainLikeDenseVectors() {
    DataType doubles = DataTypes.createArrayType(DataTypes.DoubleType);
    Dataset<Row> mixed =
        Fits.frame(
            spark,
            data.rows(row -> row[0] > 0 ? Vectors.dense(row).toSparse() : Vectors.dense(row)),
            3,
            SQLDataTypes.VectorType(),
            DataTypes.DoubleType);
    Dataset<Row> arrays =
        Fits.frame(spark, data.rows(row -> row), 3, doubles, DataTypes.DoubleType);
    data.assertSameBits(Fits.trainer(), Fits.network(), mixed);
    data.assertSameBits(Fits.trainer(), Fits.network().to(DType.F64), mixed);
    data.assertSameBits(Fits.trainer(), Fits.network(), arrays);
    data.assertSameBits(
        Fits.trainer(),
        Fits.network(),
        arrays.selectExpr(
            "cast(features as array<float>) features", "cast(label as tinyint) label"));
  }

  @Test
  void nestedArraysKeepTheirShapeAndColumnNamesStayText() {
    Dataset<Row> frame =
        spark
            .range(0, 20, 1, 3)
            .selectExpr(
                "array(array(id, 1, 2), array(3, 4, -id)) as `a.b ``c`",
                "cast(id % 2 as decimal(4, 1)) Digit");
    long[] values =
        LongStream.range(0, 20).flatMap(id -> LongStream.of(id, 1, 2, 3, 4, -id)).toArray();
    Fits same =
        new Fits(
            Tensor.of(values, 20, 2, 3),
            Tensor.of(LongStream.range(0, 20).map(id -> id % 2).toArray()));
    Network start = Network.of(1, linear(3, 2), flatten(), linear(4, 2));
    assertArrayEquals(
        same.local(Fits.trainer(), start),
        Fits.onSpark(
            SparkTrainer.of(Fits.trainer()).featuresCol("a.b `c").labelCol("digit"), start, frame));
  }

  /** Uses a second input, random numbers and a running statistic. */
  private record Mixer() implements Layer {
    @Override
    public Tensor forward(Pass pass, Tensor x) {
      Tensor mixed =
          pass.input("id").add(pass.input("flag")).add(pass.randn(x.size(0))).unsqueeze(1);
      pass.updateStatistic("mean", mixed.mean(0));
      return mixed.sub(pass.parameter("mean"));
    }

    @Override
    public List<Parameter> parameters() {
      return List.of(Parameter.statistic("mean", Init.zeros(), 1));
    }
  }

  @Test
  void aUsersLayerWithSeveralInputsAndNoLabelGetsTheLocalBits() {
    Trainer trainer =
        Trainer.of((output, target) -> output.square().sum(1), Optimizer.sgd(1e-4))
            .batchSize(7)
            .shards(3);
    Network local = Network.of(1, new Mixer(), linear(1, 2));
    Dataset<Row> frame = spark.range(0, 30, 1, 4).withColumn("flag", col("id").gt(9));
    float[] distributed =
        Fits.onSpark(SparkTrainer.of(trainer).inputCols("id", "flag"), local, frame);
    Tensor ids = Tensor.of(LongStream.range(0, 30).toArray());
    trainer.fit(local, NamedTensors.of("id", ids, "flag", ids.gt(9)));
    assertArrayEquals(Fits.weights(local), distributed);
  }

  @Test
  void distributedTensorsInUnlikeBlocksTrainLikeLocalOnes() {
    Network network = Fits.network();
    SparkTrainer trainer = SparkTrainer.of(Fits.trainer());
    DistributedTensor labels = DistributedTensor.of(spark, data.y(), 25);
    trainer.fit(network, DistributedTensor.of(spark, data.x(), 7, Fits.WIDTH), labels);
    assertArrayEquals(data.local(Fits.trainer(), Fits.network()), Fits.weights(network));

    data.x().select(0, 59).fillInPlace(Double.NaN);
    assertTrue(
        assertThrows(
                DataException.class,
                () ->
                    trainer.fit(
                        network, DistributedTensor.of(spark, data.x(), 7, Fits.WIDTH), labels))
            .getMessage()
            .startsWith("row 60: column \"features\" holds NaN"));
  }

  @Test
  void emptyPartitionsHoldNothingUp() {
    Dataset<Row> frame =
        spark
            .range(0, 40, 1, 4)
            .filter("id div 10 % 2 = 1")
            .selectExpr("id features", "id % 2 label");
    assertEquals(
        40, SparkTrainer.of(Fits.trainer()).fit(Network.of(1, linear(1, 2)), frame).examples());
  }

  @Test
  void twoFitsStartedAtOnceBothFinish() {
    Dataset<Row> frame = data.frame(spark, 3);
    List<CompletableFuture<float[]>> fits =
        Stream.generate(
                () ->
                    CompletableFuture.supplyAsync(
                        () -> Fits.onSpark(SparkTrainer.of(Fits.trainer()), Fits.network(), frame),
                        task -> new Thread(task).start()))
            .limit(2)
            .toList();
    for (CompletableFuture<float[]> fit : fits) {
      assertArrayEquals(data.local(Fits.trainer(), Fits.network()), fit.join());
    }
  }

  @Test
  void thirtyFitsInARowLeaveNoThreadsBehind() {
    Fits few = Fits.of(20);
    Dataset<Row> frame = few.frame(spark, 2);
    Trainer trainer = Fits.trainer().shards(2).epochs(1);
    long early = 0;
    for (int fit = 0; fit < 30; fit++) {
      few.assertSameBits(trainer, Fits.network(), frame);
      early = fit == 9 ? threads() : early;
    }
    assertTrue(threads() < early + 10, "threads grew from " + early + " to " + threads());
  }

  /** Spark's pools for dropping blocks grow by a thread for each request, up to their own limit. */
  private static long threads() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> !thread.getName().startsWith("block-manager"))
        .count();
  }

  private String refusal(String features, String label) {
    Dataset<Row> frame =
        spark.range(0, 40, 1, 4).selectExpr(features + " pixels", label + " digit");
    SparkTrainer trainer = SparkTrainer.of(Fits.trainer()).featuresCol("pixels").labelCol("digit");
    Network network = Network.of(1, linear(2, 10));
    float[] untouched = Fits.weights(network);
    String message =
        assertThrows(KindlingException.class, () -> trainer.fit(network, frame)).getMessage();
    assertArrayEquals(untouched, Fits.weights(network));
    assertEquals(40, frame.count());
    return message;
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '#',
      textBlock =
          """
      array(id, 1, 2) | 0 | column "pixels" has 3 values in each row; layer "0": linear takes [rows, 2], not [4, 3]
      if(id = 13, array(1), array(1, 2)) | 0 | row 14: column "pixels" has 1 values, but earlier rows have 2
      if(id < 20, array(1, 2), array(1, 2, 3)) | 0 | row 21: column "pixels" has 3 values, but earlier rows have 2
      array(array(1, 2), array(1)) | 0 | row 1: column "pixels" is ragged
      array(1, if(id = 25, double('NaN'), 0)) | 0 | row 26: column "pixels" holds NaN at index 1
      array(1, 1e300) | 0 | row 1: column "pixels" holds 1.0E300 at index 1, which is too large for F32
      array(1, if(id = 3, null, 0)) | 0 | row 4: column "pixels" holds null at index 1
      array(1, 2) | if(id = 31, null, 0) | row 32: column "digit" holds null
      array(1, 2) | if(id = 31, 10, 0) | label 10 in column "digit" is outside 0..9: the network has 10 outputs
      array(1, 2) | if(id = 31, -1, 0) | label -1 in column "digit" is outside 0..9
      array(1, 2) | if(id = 31, 1.00000001d, 0) | label 1.00000001 in column "digit" is not a whole number
      array(1, 2) | 'seven' | column "digit" is string; it must be a number
      """)
  void badInputGetsOnePlainMessage(String features, String label, String expected) {
    String message = refusal(features, label);
    assertTrue(message.startsWith(expected), message);
    assertEquals(1, message.lines().count());
  }

  @Test
  void anEmptyFrameAnUnknownColumnAndADivergingLossAreNamed() {
    SparkTrainer trainer = SparkTrainer.of(Fits.trainer());
    Dataset<Row> frame = data.frame(spark, 2);
    assertEquals(
        "there are no rows to train on",
        assertThrows(DataException.class, () -> trainer.fit(Fits.network(), frame.limit(0)))
            .getMessage());
    assertEquals(
        "there is no column \"digit\"; the frame has [features, label]",
        assertThrows(
                DataException.class, () -> trainer.labelCol("digit").fit(Fits.network(), frame))
            .getMessage());
    SparkTrainer reckless = SparkTrainer.of(Trainer.of(Loss.mse(), Optimizer.sgd(1e12)));
    assertTrue(
        assertThrows(
                KindlingException.class,
                () -> reckless.fit(Network.of(1, linear(Fits.WIDTH, 1)), frame))
            .getMessage()
            .matches("the loss is \\w+ at step \\d.*"));
  }

  @Test
  void aFailedFitThrowsItsCauseAndLeavesTheSessionUsable() {
    Loss broken =
        (output, target) -> {
          throw new IllegalStateException("broken loss", new ArithmeticException("root"));
        };
    Dataset<Row> frame = data.frame(spark, 2);
    IllegalStateException error =
        assertThrows(
            IllegalStateException.class,
            () -> SparkTrainer.of(Trainer.of(broken, Optimizer.sgd(1))).fit(Fits.network(), frame));
    assertEquals("root", error.getCause().getMessage());
    data.assertSameBits(Fits.trainer(), Fits.network(), frame);
  }

  @Test
  void aLossThatCannotTravelIsRefusedByClass() {
    Loss bound = (output, target) -> output.sum(1).add(data.x().sum());
    String message =
        assertThrows(
                KindlingException.class,
                () ->
                    SparkTrainer.of(Trainer.of(bound, Optimizer.sgd(1)))
                        .fit(Fits.network(), data.frame(spark, 1)))
            .getMessage();
    assertTrue(message.contains(SparkTrainerTest.class.getName()), message);
  }
}
