package kindling.spark.ml;

import static kindling.nn.Layers.*;
import static org.apache.spark.sql.functions.expr;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import kindling.DataException;
import kindling.KindlingException;
import kindling.nn.Init;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.spark.Sessions;
import kindling.spark.io.internal.BucketFileSystem;
import kindling.tensor.Tensor;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.evaluation.MulticlassClassificationEvaluator;
import org.apache.spark.ml.feature.VectorAssembler;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.tuning.CrossValidator;
import org.apache.spark.ml.tuning.CrossValidatorModel;
import org.apache.spark.ml.tuning.ParamGridBuilder;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The stages, on two columns whose scales are a billion apart. The class tells their standardized
 * sum's sign.
 */
@Timeout(180)
class StagesTest {
  private static SparkSession spark;
  private static Dataset<Row> raw;
  private static Dataset<Row> frame;
  private static final VectorAssembler ASSEMBLER =
      new VectorAssembler().setInputCols(new String[] {"time", "tiny"}).setOutputCol("features");

  @TempDir Path folder;

  @BeforeAll
  static void start() {
    spark = Sessions.shared(Sessions.KRYO);
    raw =
        spark
            .range(0, 400, 1, 3)
            .selectExpr("id", "sin(id * 7) a", "cos(id * 13) b")
            .selectExpr(
                "id",
                "1.7e9 + 1e6 * a time",
                "1e-3 * b tiny",
                "double(a + b > 0) label",
                "5000 + 300 * a y",
                "array(5000 + 300 * a, b / 100) both")
            .cache();
    frame = ASSEMBLER.transform(raw).cache();
  }

  private static NeuralClassifier small() {
    return new NeuralClassifier().setHiddenLayers(new int[] {8}).setEpochs(10);
  }

  private static double mean(Dataset<Row> scored, String expression) {
    return scored.selectExpr("avg(double(" + expression + "))").head().getDouble(0);
  }

  private static float[] weights(Network network) {
    return network.parameters().get("0.weight").toFloatArray();
  }

  @Test
  void aPipelineLearnsUnscaledColumnsAndComesBackFromDiskUnchanged() throws IOException {
    Pipeline pipeline =
        new Pipeline()
            .setStages(
                new PipelineStage[] {
                  ASSEMBLER, small().setPredictionCol("a.b `c`").setThreshold(0.6)
                });
    String path = folder.resolve("modèle 模型 12:00 100% %20").toString();
    pipeline.save(path + "/plan");
    PipelineModel model = Pipeline.load(path + "/plan").fit(raw);
    model.save(path + "/model");
    PipelineModel loaded = PipelineModel.load(path + "/model");
    Dataset<Row> scored = loaded.transform(raw);
    assertEquals(model.transform(raw).collectAsList(), scored.collectAsList());
    assertEquals(
        List.of(loaded.transformSchema(raw.schema()).fieldNames()), List.of(scored.columns()));
    assertTrue(mean(scored, "label = `a.b ``c```") > 0.9);
    NeuralClassificationModel last = (NeuralClassificationModel) loaded.stages()[1];
    assertEquals(2, last.numClasses());
    assertFalse(last.hasSummary());
    assertEquals(250, ((NeuralClassificationModel) model.stages()[1]).summary().steps());
    for (Row row :
        scored.select("features", "rawPrediction", "probability", "`a.b ``c```").collectAsList()) {
      Vector logits = row.getAs(1);
      double positive = 1 / (1 + Math.exp(logits.apply(0) - logits.apply(1)));
      assertEquals(last.predictRaw(row.getAs(0)), logits);
      assertEquals(positive, row.<Vector>getAs(2).apply(1), 1e-12);
      assertEquals(positive > 0.6 ? 1 : 0, row.getDouble(3));
    }
    assertEquals(0, last.transform(frame.limit(0)).collectAsList().size());
  }

  private static NetworkTransformer seeded(long seed) {
    return new NetworkTransformer(Network.of(seed, linear(2, 2))).setOutputCol("from " + seed);
  }

  private static void assertHolds(long seed, String path) {
    NetworkTransformer loaded = NetworkTransformer.load(path);
    assertEquals("from " + seed, loaded.getOutputCol());
    assertArrayEquals(weights(seeded(seed).network()), weights(loaded.network()));
  }

  @Test
  void aStageIsOverwrittenUnderAnyName() throws IOException {
    Path odd = folder.resolve("modèle 模型 12:00 100% %41 a+b [1]{c,d}*?#");
    seeded(1).save(odd.toString());
    Files.writeString(odd.resolve("stale"), "");
    seeded(2).write().overwrite().save(odd.toString());
    assertHolds(2, odd.toString());
    assertEquals(Set.of("metadata", "network", "stage.json"), Set.of(odd.toFile().list()));
  }

  @Test
  void aStageIsOverwrittenInAStoreThatStillListsDeletedFolders() throws Exception {
    Path stage = folder.resolve("stage");
    seeded(1).save(stage.toString());
    try (var ignored = BucketFileSystem.mount(spark, Map.of("bucket.keepsFolders", true))) {
      for (long seed = 2; seed <= 3; seed++) {
        seeded(seed).write().overwrite().save("bucket://" + stage);
        assertHolds(seed, stage.toString());
      }
    }

    // As a writer leaves the folder that dies before it moves its last file.
    Files.move(stage.resolve("stage.json"), stage.resolve(".next/stage.json"));
    assertTrue(Files.isDirectory(stage.resolve(".next/network")));
    assertHolds(3, stage.toString());
  }

  @Test
  void anOverwriteThatFailsKeepsTheOldStage() throws Exception {
    Path stage = folder.resolve("stage");
    seeded(1).save(stage.toString());
    NetworkTransformer large = new NetworkTransformer(Network.of(2, linear(100, 100)));
    try (var ignored = BucketFileSystem.mount(spark, Map.of("bucket.room", 10_000))) {
      String message =
          assertThrows(
                  KindlingException.class,
                  () -> large.write().overwrite().save("bucket://" + stage))
              .getMessage();
      assertTrue(message.contains("No space left"), message);
    }
    assertHolds(1, stage.toString());

    // As a writer leaves the folder that dies after it has deleted the old network.
    seeded(2).save(stage.resolve(".next").toString());
    Files.move(stage.resolve("metadata"), folder.resolve("old metadata"));
    Files.move(stage.resolve(".next/metadata"), stage.resolve("metadata"));
    Files.move(stage.resolve("network"), folder.resolve("old network"));
    assertHolds(2, stage.toString());
  }

  @Test
  void theModelDoesNotDependOnThePartitions() {
    assertArrayEquals(
        weights(small().fit(frame).network()), weights(small().fit(frame.coalesce(1)).network()));
  }

  @Test
  void precisionReachesTheFitAndSurvivesASave() throws IOException {
    String path = folder.resolve("mixed").toString();
    small().setEpochs(1).setPrecision("BF16").save(path);
    NeuralClassificationModel model = NeuralClassifier.load(path).fit(frame);
    assertEquals("BF16", model.getPrecision());
    float[] full = weights(small().setEpochs(1).fit(frame).network());
    assertFalse(Arrays.equals(full, weights(model.network())));
    assertArrayEquals(full, weights(model.network()), 0.01f);
    assertThrows(IllegalArgumentException.class, () -> small().setPrecision("f16"));
  }

  @Test
  void crossValidationFindsTheRateThatLearns() throws IOException {
    NeuralClassifier classifier = small();
    ParamMap[] grid =
        new ParamGridBuilder()
            .addGrid(classifier.learningRate(), new double[] {1e-9, 0.02})
            .build();
    new CrossValidator()
        .setEstimator(classifier)
        .setEstimatorParamMaps(grid)
        .setEvaluator(new MulticlassClassificationEvaluator())
        .setNumFolds(2)
        .setParallelism(2)
        .fit(frame)
        .save(folder.resolve("cv").toString());
    assertEquals(
        0.02,
        ((NeuralClassificationModel)
                CrossValidatorModel.load(folder.resolve("cv").toString()).bestModel())
            .getLearningRate());
  }

  @Test
  void aRegressorPredictsOneOrSeveralLabelsInTheirOwnUnits() throws IOException {
    NeuralRegressor regressor = new NeuralRegressor().setHiddenLayers(new int[] {16});
    NeuralRegressionModel one = regressor.setLabelCol("y").fit(frame);
    assertTrue(mean(one.transform(frame), "abs(prediction - y)") < 15);
    regressor.setLabelCol("both").fit(frame).save(folder.resolve("two").toString());
    NeuralRegressionModel two = NeuralRegressionModel.load(folder.resolve("two").toString());
    Row row = two.transform(frame).select("both", "prediction").head();
    assertEquals(row.<Double>getList(0).get(0), row.<Vector>getAs(1).apply(0), 40);
    assertEquals(row.<Double>getList(0).get(1), row.<Vector>getAs(1).apply(1), 0.0015);

    NeuralRegressionModel further =
        new NeuralRegressor()
            .setLabelCol("y")
            .setInitialModel(one.network())
            .setEpochs(1)
            .setLearningRate(1e-12)
            .fit(frame.limit(5));
    Vector features = frame.head().getAs("features");
    assertEquals(one.predict(features), further.predict(features), 1e-3);
  }

  @Test
  void rowsWithNoWeightTeachNothingAndValidationStopsTheFit() {
    Dataset<Row> marked =
        frame.withColumn("held", expr("id % 4 = 0")).withColumn("w", expr("int(id % 4 != 1)"));
    NeuralClassifier classifier =
        small().setWeightCol("w").setValidationIndicatorCol("held").setPatience(2).setEpochs(50);
    // The validation rows contradict the others, so the first epoch is the best.
    NeuralClassificationModel flipped =
        classifier.fit(marked.withColumn("label", expr("IF(id % 4 < 2, 1 - label, label)")));
    assertTrue(flipped.summary().stoppedEarly());
    assertArrayEquals(
        weights(flipped.network()),
        weights(
            classifier
                .fit(marked.withColumn("label", expr("IF(held, 1 - label, label)")))
                .network()));
  }

  @Test
  void anyBuiltInNetworkTakesSeveralInputsAndAPartOfItScoresAlone() throws IOException {
    Dataset<Row> ids = raw.selectExpr("id % 5 user", "id % 3 item", "int(id % 5 = 2) label");
    NeuralClassificationModel model =
        new NeuralClassifier()
            .setInputCols(new String[] {"user", "item"})
            .setLearningRate(0.05)
            .setLayers(
                concat(
                    named("users", input("user"), embedding(5, 2)),
                    named("items", input("item"), embedding(3, 2))),
                linear(4, 3))
            .fit(ids);
    assertEquals(3, model.numClasses());
    assertEquals(1, mean(model.transform(ids), "label = prediction"));
    Network part = model.network().part("items");
    new NetworkTransformer(part)
        .setInputCols(new String[] {"item"})
        .setOutputCol("e")
        .save(folder.resolve("part").toString());
    List<Float> embedded =
        NetworkTransformer.load(folder.resolve("part").toString())
            .transform(ids.where("item = 2"))
            .select("e")
            .head()
            .getList(0);
    float[] table = part.parameters().get("1.weight").toFloatArray();
    assertEquals(List.of(table[4], table[5]), embedded);
  }

  @Test
  void aPlainNumberIsAFeatureToo() {
    Dataset<Row> plain = raw.selectExpr("time features", "y label");
    NeuralRegressionModel model = new NeuralRegressor().setEpochs(1).fit(plain);
    assertEquals(
        1,
        mean(
            new NetworkTransformer(model.network()).transform(model.transform(plain)),
            "output[0] = prediction"));
    assertTrue(
        mean(
                new NeuralRegressor()
                    .setFeaturesCol("time")
                    .setLabelCol("y")
                    .setHiddenLayers(new int[0])
                    .setLearningRate(0.1)
                    .fit(raw)
                    .transform(raw),
                "abs(prediction - y)")
            < 15);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "label|'yes'|column \"label\" is the same in every row",
        "label|current_date()|column \"label\" is date",
        "label|IF(id = 7, 0.5, label)|0.5",
        "label|IF(id = 7, NULL, label)|row 8: column \"label\" holds null",
        "label|id * 1e6|at most 100000 classes",
        "features|array(IF(id = 9, double('NaN'), time))|row 10: column \"features\" holds NaN",
        "prediction|1|has a column \"prediction\" already"
      },
      quoteCharacter = '~')
  void badInputIsNamed(String column, String value, String expected) {
    String message =
        assertThrows(DataException.class, () -> small().fit(frame.withColumn(column, expr(value))))
            .getMessage();
    assertTrue(message.contains(expected), message);
  }

  @Test
  void stagesOfFormatVersionOneStillLoad() throws Exception {
    PipelineModel model =
        PipelineModel.load(Path.of(StagesTest.class.getResource("format-1").toURI()).toString());
    Row row = model.transform(spark.sql("SELECT array(1d, 2d) features")).head();
    // Each network is x -> (x0 + 2 x1, 3 x0 + 4 x1).
    assertEquals(List.of(5f, 11f), row.getList(row.fieldIndex("output")));
    assertEquals(Vectors.dense(-3, 3), row.getAs("rawPrediction"));
    assertEquals(Vectors.dense(110, 310), row.getAs("values"));
    NeuralClassifier estimator =
        NeuralClassifier.load(
            Path.of(StagesTest.class.getResource("estimator-format-1").toURI()).toString());
    assertEquals(3, estimator.getEpochs());
    assertEquals("f32", estimator.getPrecision());
    assertArrayEquals(new float[] {1, 2, 3, 4}, weights(estimator.getInitialModel().orElseThrow()));
  }

  @Test
  void aStageOfFormatVersionTwoKeepsWhatIsFrozenAndStandardized() throws Exception {
    Network network =
        NeuralClassifier.load(
                Path.of(StagesTest.class.getResource("estimator-format-2").toURI()).toString())
            .getInitialModel()
            .orElseThrow();
    assertTrue(network.isFrozen("0"));
    // It standardizes (12, 24) to (1, 1).
    assertArrayEquals(
        new float[] {3, 7}, network.predict(Tensor.of(new double[] {12, 24}, 1, 2)).toFloatArray());
  }

  private static NeuralClassifier barelyTraining() {
    return new NeuralClassifier()
        .setEpochs(1)
        .setBatchSize(400)
        .setShards(1)
        .setLearningRate(1e-30);
  }

  /** What a network's layers get for one row, where its first layer only passes that on. */
  private static double[] seen(NeuralClassificationModel model, String part, NamedTensors row) {
    return model.network().part(part).predict(row).toDoubleArray();
  }

  private static NamedTensors features(double[] values, long... shape) {
    return NamedTensors.of("features", Tensor.of(values, shape));
  }

  @Test
  void aSavedEstimatorKeepsItsFrozenLayersAndItsFirstValues() throws IOException {
    Network start = Network.of(1, linear(2, 3), linear(3, 2));
    start.freeze("0");
    String path = folder.resolve("frozen").toString();
    barelyTraining().setLearningRate(0.1).setInitialModel(start).save(path);
    NeuralClassifier loaded = NeuralClassifier.load(path);
    assertFalse(loaded.getStandardization());
    assertArrayEquals(weights(start), weights(loaded.fit(frame).network()));

    barelyTraining()
        .setLayers(linear(2, 2).weightInit(Init.constant(3)))
        .write()
        .overwrite()
        .save(path);
    assertArrayEquals(
        new float[] {3, 3, 3, 3}, weights(NeuralClassifier.load(path).fit(frame).network()));
  }

  @Test
  void layersGetStandardizedFeaturesUnlessTheirStageIsOfFormatVersionOne() throws Exception {
    Dataset<Row> rows =
        spark.sql("SELECT array(1e9 + id % 2 * 4) features, id % 2 label FROM range(0, 4, 1, 1)");
    NeuralClassifier classifier = barelyTraining().setLayers(identity(), linear(1, 2));
    assertTrue(classifier.getStandardization());
    assertArrayEquals(
        new double[] {1}, seen(classifier.fit(rows), "0", features(new double[] {1e9 + 4}, 1, 1)));

    Path old = folder.resolve("old");
    classifier.save(old.toString());
    Files.deleteIfExists(old.resolve(".stage.json.crc"));
    Files.writeString(
        old.resolve("stage.json"), "{\"formatVersion\":1,\"hasNetwork\":false,\"outputs\":0}");
    NeuralClassifier loaded = NeuralClassifier.load(old.toString());
    assertFalse(loaded.getStandardization());
    assertArrayEquals(
        new double[] {8}, seen(loaded.fit(rows), "0", features(new double[] {8}, 1, 1)));
  }

  @Test
  void namedInputsAreStandardizedButForIds() throws IOException {
    Dataset<Row> rows =
        spark.sql(
            "SELECT double(id) user, 1700000000 + id % 2 * 2 time, id % 2 label FROM range(0, 4, 1, 2)");
    String path = folder.resolve("named").toString();
    barelyTraining()
        .setInputCols(new String[] {"user", "time"})
        .setLayers(
            concat(
                named("who", input("user"), embedding(4, 1)),
                named("when", input("time"), reshape(1))),
            linear(2, 2))
        .fit(rows)
        .save(path);
    NeuralClassificationModel model = NeuralClassificationModel.load(path);
    assertThrows(
        KindlingException.class, () -> model.network().saveWeights(folder.resolve("unfolded")));
    assertArrayEquals(
        new double[] {3},
        seen(model, "when", NamedTensors.of("time", Tensor.of(new long[] {1_700_000_004}))));
    assertEquals(
        model.network().part("who").parameters().get("1.weight").toDoubleArray()[3],
        seen(model, "who", NamedTensors.of("user", Tensor.of(new long[] {3})))[0]);
    assertEquals(
        1,
        model
            .transform(rows.withColumn("user", expr("nullif(user, 2)")))
            .where("prediction IS NULL")
            .count());
  }

  @Test
  void nestedColumnsAreStandardizedByPlaceByChannelOrByFeature() {
    // The two rows are [[0, 0], [10, 10]] and [[2, 2], [30, 30]].
    Dataset<Row> rows =
        spark.sql(
            "SELECT array(array(2 * id, 2 * id), array(10 + 20 * id, 10 + 20 * id)) features, id label FROM range(2)");
    NeuralClassificationModel hidden = barelyTraining().fit(rows);
    assertArrayEquals(
        new double[] {1, 2, 1, 2},
        seen(hidden, "0", features(new double[] {2, 3, 30, 40}, 1, 2, 2)));
    assertEquals(2, hidden.predictRaw(Vectors.dense(2, 3, 30, 40)).size());
    Network bare = Network.of(0, flatten(), linear(4, 128), relu(), linear(128, 2));
    bare.loadWeights(hidden.network());
    NamedTensors row = features(new double[] {2, 3, 30, 40}, 1, 2, 2);
    assertArrayEquals(
        hidden.network().predict(row).toDoubleArray(), bare.predict(row).toDoubleArray(), 1e-5);
    assertArrayEquals(
        new double[] {1, 2, 3, 1, 2, 3},
        seen(
            barelyTraining().setLayers(identity(), conv1d(2, 2, 1), globalAvgPool()).fit(rows),
            "0",
            features(new double[] {2, 3, 4, 30, 40, 50}, 1, 2, 3)));
    assertArrayEquals(
        new double[] {1, 1, 2, 2, 3, 3},
        seen(
            barelyTraining().setLayers(transpose(1, 2), meanOverTime(), linear(2, 2)).fit(rows),
            "0",
            features(new double[] {2, 3, 4, 30, 40, 50}, 1, 2, 3)));
  }

  @Test
  void aWideColumnIsStandardizedAndItsRareCountsStaySmall() {
    Dataset<Row> rows =
        spark.sql(
            "SELECT concat(array(1e9 + id % 2 * 2, IF(id = 0, 5, 0)), array_repeat(0d, 20000)) features, id % 2 label FROM range(0, 4, 1, 2)");
    double[] row = new double[20_002];
    row[0] = 1e9 + 2;
    row[1] = 5;
    row[2] = 1;
    double[] seen =
        seen(
            barelyTraining().setLayers(identity(), linear(20_002, 2)).fit(rows),
            "0",
            features(row, 1, row.length));
    assertArrayEquals(new double[] {1, 1, 1, 0}, Arrays.copyOf(seen, 4));
  }

  @Test
  void featuresAndLabelsThatAreConstantButForRoundingAreNotMagnified() {
    String noisy =
        "array(IF(id = 0, 0.1d + 0.2d, 0.3d), double(float(IF(id = 0, 0.30000004, 0.3))))";
    Network network =
        new NeuralRegressor()
            .setEpochs(1)
            .fit(spark.sql("SELECT " + noisy + " features, " + noisy + " label FROM range(4)"))
            .network();
    assertArrayEquals(
        network.predict(Tensor.of(new double[] {0.3, 0.3}, 1, 2)).toDoubleArray(),
        network.predict(Tensor.of(new double[] {0.300001, 0.300001}, 1, 2)).toDoubleArray(),
        1e-5);
    assertEquals(
        List.of(1.0, 1.0),
        NetworkAccess.NETWORKS.preparation(network).orElseThrow().target().scales());
  }

  private static NetworkTransformer echoing(String first, String second) {
    return new NetworkTransformer(
        NetworkAccess.NETWORKS.prepared(
            Network.of(0, identity()),
            new Preparation(
                List.of(
                    new Preparation.Numeric(first, 0, 1), new Preparation.Numeric(second, 0, 1)),
                "y")));
  }

  private static List<Float> output(NetworkTransformer transformer, Dataset<Row> rows) {
    return transformer.transform(rows).select("output").head().getList(0);
  }

  @Test
  void aNetworkScoresTheColumnsThatItWasTrainedOnAndNotAStrayVector() {
    Dataset<Row> rows =
        new VectorAssembler()
            .setInputCols(new String[] {"b", "a"})
            .setOutputCol("features")
            .transform(spark.sql("SELECT 1d a, 2d b, array(5d, 6d) scaled"));
    assertEquals(List.of(1f, 2f), output(echoing("a", "b"), rows));
    assertEquals(List.of(5f, 6f), output(echoing("scaled[0]", "scaled[1]"), rows));
    assertEquals(List.of(2f, 1f), output(echoing("a", "b").setFeaturesCol("features"), rows));
    assertEquals(List.of(2f, 1f), output(echoing("b", "a"), rows.select("features")));
    assertEquals(List.of(5f, 6f), output(echoing("1", "2"), rows.selectExpr("scaled features")));
    NeuralRegressor further =
        new NeuralRegressor().setLabelCol("a").setInitialModel(echoing("a", "b").network());
    assertTrue(
        assertThrows(DataException.class, () -> further.fit(rows))
            .getMessage()
            .contains("was trained on the columns"));
    for (Dataset<Row> lacking :
        List.of(rows.drop("a", "b"), rows.selectExpr("b", "scaled features"))) {
      String message =
          assertThrows(DataException.class, () -> echoing("a", "b").transform(lacking))
              .getMessage();
      assertTrue(message.contains("there is no column \"a\""), message);
    }
  }

  @Test
  void aFitThatIsCancelledBeforeItTrainsFailsAsAnyFitDoes() {
    spark.sparkContext().cancelJobGroupAndFutureJobs("early");
    spark.sparkContext().setJobGroup("early", "a cancelled fit", true);
    try {
      for (NeuralClassifier classifier :
          List.of(small(), small().setValidationIndicatorCol("held"))) {
        String message =
            assertThrows(
                    KindlingException.class,
                    () -> classifier.fit(frame.withColumn("held", expr("nullif(id, 500) % 4 = 0"))))
                .getMessage();
        assertTrue(message.contains("cancelled"), message);
      }
    } finally {
      spark.sparkContext().clearJobGroup();
    }
  }

  @Test
  void anInitialModelPredictsAsBeforeWhenItGetsAStandardization() {
    Network start = Network.of(3, linear(1, 4), relu(), linear(4, 1));
    Network trained =
        new NeuralRegressor()
            .setFeaturesCol("x")
            .setLabelCol("y")
            .setEpochs(1)
            .setLearningRate(1e-30)
            .setInitialModel(start)
            .setStandardization(true)
            .fit(spark.sql("SELECT array(20d + id) x, 100d * id y FROM range(0, 8, 1, 2)"))
            .network();
    assertTrue(NetworkAccess.NETWORKS.preparation(trained).isPresent());
    Tensor x = Tensor.of(new float[] {-3, 25}, 2, 1);
    assertArrayEquals(start.predict(x).toDoubleArray(), trained.predict(x).toDoubleArray(), 1e-3);
  }

  @Test
  void aClassifiersInitialModelIsConvertedToItsStandardizationOrRefused() {
    Dataset<Row> rows =
        spark.sql("SELECT array(20d + id) features, id % 2 label FROM range(0, 8, 1, 2)");
    NeuralClassifier stage = barelyTraining().setStandardization(true);
    Network start = Network.of(3, linear(1, 2));
    Tensor x = Tensor.of(new float[] {-3, 25}, 2, 1);
    assertArrayEquals(
        start.predict(x).toDoubleArray(),
        stage.setInitialModel(start).fit(rows).network().predict(x).toDoubleArray(),
        1e-3);

    stage.setInitialModel(Network.of(3, relu(), linear(1, 2)));
    String message = assertThrows(KindlingException.class, () -> stage.fit(rows)).getMessage();
    assertTrue(message.contains("leave standardization unset"), message);
  }
}
