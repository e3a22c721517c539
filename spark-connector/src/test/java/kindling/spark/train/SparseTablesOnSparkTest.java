package kindling.spark.train;

import static kindling.nn.Layers.concat;
import static kindling.nn.Layers.dropout;
import static kindling.nn.Layers.embedding;
import static kindling.nn.Layers.hashedEmbedding;
import static kindling.nn.Layers.heads;
import static kindling.nn.Layers.input;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.named;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.spark.Sessions;
import kindling.tensor.Tensor;
import kindling.train.EarlyStopping;
import kindling.train.Head;
import kindling.train.History;
import kindling.train.Trainer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Sparse tables and a whole batch's negatives, with workers that share no memory. */
@Timeout(120)
class SparseTablesOnSparkTest {
  private static final Map<String, String> SIMULATED =
      Map.of("spark.kindling.simulateExecutors", "true");

  static NamedTensors clicks(int count) {
    Random random = new Random(count);
    Tensor items = Tensor.of(random.longs(count, 0, 30).toArray());
    return NamedTensors.of("user", Tensor.of(random.longs(count, 0, 1000).toArray()), "item", items)
        .plus("label", items);
  }

  static Network towers(long rows, long width) {
    return Network.of(
        1,
        concat(
            named(
                "u",
                input("user"),
                hashedEmbedding(rows, width).sparse(true),
                dropout(0.1),
                linear(width, width)),
            named("i", input("item"), embedding(30, width).sparse(true))));
  }

  private static void assertSameOnSpark(SparkSession spark, Trainer trainer, Network start) {
    NamedTensors rows = clicks(70);
    NamedTensors held = clicks(21);
    assertEquals(
        Outcome.of(start, net -> trainer.fit(net, rows, held)),
        Outcome.of(
            start,
            net ->
                SparkTrainer.of(trainer)
                    .inputCols("user", "item")
                    .fit(net, Fits.frame(spark, rows, 3), Fits.frame(spark, held, 2))));
  }

  private static Trainer trainer(Loss loss) {
    return Trainer.of(loss, Optimizer.adam(0.05)).batchSize(32).shards(5).epochs(2);
  }

  @Test
  void theBitsAreThoseOfALocalFit() {
    SparkSession spark = Sessions.shared(SIMULATED);
    Trainer pairs = trainer(Loss.inBatchSoftmax());
    assertSameOnSpark(spark, pairs, towers(50, 4));
    Network frozen = towers(50, 4);
    frozen.freeze("*.i");
    assertSameOnSpark(spark, pairs.accumulate(2).clipNorm(0.1), frozen);
    assertSameOnSpark(
        spark,
        trainer(Loss.crossEntropy())
            .accumulate(2)
            .movingAverage(0.9)
            .earlyStopping(EarlyStopping.patience(2)),
        towers(50, 15));
  }

  @Test
  void oneSlotAndRowsInManyMessagesChangeNoBit() throws IOException {
    try (SparkSession spark =
        Sessions.of(
            "local[1]",
            Map.of(
                "spark.kindling.simulateExecutors",
                "true",
                "spark.kindling.aggregatorBytes",
                "1"))) {
      Network wide =
          Network.of(
              1,
              concat(
                  named("u", input("user"), hashedEmbedding(50, 20_000).sparse(true)),
                  named("i", input("item"), embedding(30, 20_000).sparse(true))));
      assertSameOnSpark(spark, trainer(Loss.inBatchSoftmax()).shards(2).epochs(1), wide);
    }
  }

  @Test
  void aStepSendsItsRowsAndNotTheTable() {
    History history =
        SparkTrainer.of(trainer(Loss.crossEntropy()).batchSize(512))
            .inputCols("user", "item")
            .fit(towers(200_000, 32), Fits.frame(Sessions.shared(SIMULATED), clicks(512), 2));
    history
        .stepTimings()
        .forEach(
            step ->
                assertTrue(
                    step.bytesSent() > 100_000 && step.bytesSent() < 250_000, step.toString()));
  }

  @Test
  void theItemsOfAHeadMayBeStrings() {
    Dataset<Row> rows =
        Sessions.shared(SIMULATED)
            .range(0, 12, 1, 1)
            .selectExpr("id features", "concat('shop ', id % 5) name")
            .selectExpr("*", "xxhash64(name) number");
    Network start = Network.of(1, heads(named("pair", embedding(12, 4))));
    Function<String, Outcome> fit =
        label ->
            Outcome.of(
                start,
                net ->
                    SparkTrainer.of(
                            Trainer.of(
                                    List.of(Head.of("pair", Loss.inBatchSoftmax()).label(label)),
                                    Optimizer.sgd(0.1))
                                .shards(2))
                        .fit(net, rows));
    assertEquals(fit.apply("number"), fit.apply("name"));
  }
}
