package kindling.spark.ml;

import static kindling.nn.Layers.*;
import static kindling.nn.Layers.embedding;
import static kindling.nn.Layers.input;
import static kindling.nn.Layers.linear;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import kindling.KindlingException;
import kindling.nn.Layer;
import kindling.nn.NamedTensors;
import kindling.nn.StringIds;
import kindling.spark.Sessions;
import kindling.tensor.Tensor;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerBlockUpdated;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.BlockUpdatedInfo;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TwoTowerRecommenderTest {
  private static SparkSession spark;
  private static Dataset<Row> clicks;
  private static TwoTowerModel model;

  /** A user clicks the items whose names end in the same digit. */
  @BeforeAll
  static void fit() {
    spark = Sessions.shared(Sessions.KRYO);
    clicks =
        spark
            .range(0, 96, 1, 1)
            .selectExpr(
                "concat('u', id % 12 DIV 4, id % 4) user", "concat('i', id DIV 48, id % 4) item");
    model = recommender().fit(clicks);
  }

  private static TwoTowerRecommender recommender() {
    return new TwoTowerRecommender()
        .setUserCols(new String[] {"user"})
        .setUserLayers(hashedEmbedding(1000, 8).sparse(true), normalize())
        .setItemCols(new String[] {"item"})
        .setItemLayers(hashedEmbedding(1000, 8).sparse(true), normalize())
        .setTemperature(0.2)
        .setOptimizer("adagrad")
        .setLearningRate(0.02)
        .setBatchSize(32)
        .setEpochs(5);
  }

  @Test
  void eachUserIsRecommendedTheItemsOfItsKind() {
    Ranking top = Ranking.top(2, "user", "item");
    Dataset<Row> lists =
        top.recommend(
            model.transform(clicks.select("user").distinct()),
            model.transform(clicks.select("item").distinct()));
    assertEquals(new Ranking.Quality(1, 1, 12), top.evaluate(lists, clicks));
  }

  @Test
  void aLoadedModelPredictsTheDotProductOfItsTowers(@TempDir Path folder) throws IOException {
    String path = folder.resolve("model").toString();
    model.save(path);
    Tensor user = model.userTower().predict(NamedTensors.of("user", StringIds.of("u00")));
    Tensor item = model.itemTower().predict(NamedTensors.of("item", StringIds.of("i00")));
    double prediction = TwoTowerModel.load(path).transform(clicks).head().getAs("prediction");
    assertEquals(user.mul(item).sum().item(), prediction, 1e-6);
  }

  @Test
  void theWeightsDoNotFollowThePartitions() {
    assertArrayEquals(
        model.itemTower().predict(NamedTensors.of("item", StringIds.of("i00"))).toFloatArray(),
        recommender()
            .fit(clicks.repartition(3))
            .itemTower()
            .predict(NamedTensors.of("item", StringIds.of("i00")))
            .toFloatArray());
  }

  @Test
  void anItemsTowerMayReadItsTraitsAndNotItsStringId() {
    Dataset<Row> withKinds = clicks.selectExpr("*", "int(right(item, 1)) kind");
    TwoTowerRecommender byKind =
        recommender()
            .setItemCols(new String[] {"item", "kind"})
            .setItemLayers(input("kind"), embedding(4, 8).sparse(true), normalize());
    TwoTowerModel fitted = byKind.fit(withKinds);
    Ranking top = Ranking.top(2, "user", "item");
    Dataset<Row> lists =
        top.recommend(
            fitted.transform(clicks.select("user").distinct()),
            fitted.transform(withKinds.select("item", "kind").distinct()));
    assertEquals(new Ranking.Quality(1, 1, 12), top.evaluate(lists, clicks));
    Dataset<Row> withNull = withKinds.selectExpr("user", "nullif(item, 'i11') item", "kind");
    String message = assertThrows(KindlingException.class, () -> byKind.fit(withNull)).getMessage();
    assertTrue(message.contains("column \"item\" holds null"), message);
  }

  @Test
  void aStagesFitBroadcastsNoSparseTable() throws TimeoutException {
    AtomicLong broadcast = new AtomicLong();
    SparkListener listener =
        new SparkListener() {
          @Override
          public void onBlockUpdated(SparkListenerBlockUpdated event) {
            BlockUpdatedInfo block = event.blockUpdatedInfo();
            if (block.blockId().isBroadcast() && block.storageLevel().isValid()) {
              broadcast.addAndGet(block.memSize() + block.diskSize());
            }
          }
        };
    Layer eightMegabytes = hashedEmbedding(250_000, 8).sparse(true);
    spark.sparkContext().listenerBus().waitUntilEmpty();
    spark.sparkContext().addSparkListener(listener);
    try {
      recommender().setUserLayers(eightMegabytes).setEpochs(1).fit(clicks);
      NeuralClassificationModel classifier =
          new NeuralClassifier()
              .setFeaturesCol("user")
              .setLayers(eightMegabytes, linear(8, 3))
              .setEpochs(1)
              .fit(clicks.selectExpr("user", "int(item < 'i1') label"));
      assertEquals(3, classifier.numClasses());
      spark.sparkContext().listenerBus().waitUntilEmpty();
    } finally {
      spark.sparkContext().removeSparkListener(listener);
    }
    assertTrue(broadcast.get() < 4_000_000, broadcast + " bytes");
  }

  @Test
  void mistakesAreNamed() {
    Map<String, org.junit.jupiter.api.function.Executable> mistakes =
        Map.of(
            "needs userCols, itemCols", () -> new TwoTowerRecommender().fit(clicks),
            "userLayers give 8 values for a row, and itemLayers give 4",
                () -> recommender().setItemLayers(hashedEmbedding(9, 4)).fit(clicks),
            "column \"item\" holds null",
                () -> recommender().fit(clicks.selectExpr("user", "nullif(item, 'i11') item")),
            "needs the user's columns [user] or the item's [item]",
                () -> model.transform(spark.range(1)));
    mistakes.forEach(
        (part, call) -> {
          String message = assertThrows(KindlingException.class, call).getMessage();
          assertTrue(message.contains(part), message);
        });
  }
}
