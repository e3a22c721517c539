package kindling.spark.ml;

import static kindling.nn.Layers.*;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import kindling.DataException;
import kindling.nn.Layer;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.StringIds;
import kindling.optim.Optimizer;
import kindling.spark.Sessions;
import kindling.spark.train.SparkTrainer;
import kindling.tensor.Tensor;
import kindling.train.Trainer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class StringIdsTest {
  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark = Sessions.shared(Sessions.KRYO);
  }

  @Test
  void anIdIsSparksXxhash64() {
    List<Row> rows =
        spark
            .range(80)
            .selectExpr("left(repeat('abé€', 20), int(id)) text")
            .selectExpr("text", "xxhash64(text)")
            .collectAsList();
    assertArrayEquals(
        rows.stream().mapToLong(row -> row.getLong(1)).toArray(),
        StringIds.of(rows.stream().map(row -> row.getString(0)).toArray(String[]::new))
            .toLongArray());
  }

  @Test
  void aStageSqlAndAPlainJvmAgreeOnStrings() {
    Dataset<Row> frame =
        spark
            .range(0, 40, 1, 1)
            .selectExpr("concat('shop', id % 4) shop", "id / 40 price", "id % 2 label");
    NeuralClassificationModel model =
        new NeuralClassifier()
            .setInputCols(new String[] {"shop", "price"})
            .setLayers(
                concat(
                    sequential(input("shop"), hashedEmbedding(1000, 3).sparse(true)),
                    input("price")),
                crossNetwork(4, 1),
                linear(4, 2))
            .setOptimizer("rowwise_adagrad")
            .setLearningRate(0.3)
            .setEpochs(15)
            .fit(frame);
    assertEquals(0, model.transform(frame).where("prediction != label").count());
    Network network = model.network();
    float[] plain =
        network
            .predict(
                NamedTensors.of(
                    "shop", StringIds.of("shop3"), "price", Tensor.of(new double[] {0.5})))
            .toFloatArray();
    KindlingSql.register(spark, "byShop", network);
    assertEquals(
        List.of(plain[0], plain[1]),
        spark
            .sql(
                "SELECT byShop(named_struct('shop', concat('shop', id), 'price', 0.5D)) FROM range(3, 4)")
            .head()
            .getList(0));
  }

  @Test
  void stringsAndTheirIdsTrainTheSameWeights() {
    Dataset<Row> strings =
        spark
            .range(0, 12, 1, 1)
            .selectExpr("array(concat('a', id % 3), 'b') features", "concat('i', id % 5) label");
    Dataset<Row> ids =
        strings.selectExpr(
            "transform(features, x -> xxhash64(x)) features", "xxhash64(label) label");
    List<float[]> weights = new ArrayList<>();
    for (Dataset<Row> frame : List.of(strings, ids)) {
      Network network = Network.of(1, hashedEmbedding(50, 2), flatten());
      SparkTrainer.of(Trainer.of(Loss.inBatchSoftmax(), Optimizer.sgd(0.1)).epochs(1))
          .fit(network, frame);
      weights.add(network.parameters().get("0.weight").toFloatArray());
    }
    assertArrayEquals(weights.get(1), weights.get(0));
  }

  @Test
  void stringsAreRefusedWhereAnotherLayerReadsThem() {
    Dataset<Row> frame = spark.sql("SELECT 'a' features");
    for (Layer layer : List.of(embedding(5, 2), concat(hashedEmbedding(5, 2), identity()))) {
      NetworkTransformer scorer = new NetworkTransformer(Network.of(1, layer));
      String message =
          assertThrows(DataException.class, () -> scorer.transform(frame)).getMessage();
      assertTrue(message.endsWith("unless only hashedEmbedding reads it"), message);
    }
  }
}
