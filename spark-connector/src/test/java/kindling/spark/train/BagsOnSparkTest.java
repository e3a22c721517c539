package kindling.spark.train;

import static kindling.nn.Layers.concat;
import static kindling.nn.Layers.embedding;
import static kindling.nn.Layers.embeddingBag;
import static kindling.nn.Layers.input;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.meanOverTime;
import static kindling.nn.Layers.sequential;
import static kindling.nn.Layers.sparseLinear;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import kindling.DataException;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.spark.Sessions;
import kindling.spark.ml.KindlingSql;
import kindling.tensor.Tensor;
import kindling.train.History;
import kindling.train.Trainer;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Columns of bags and of sparse vectors, in fits and in scoring. */
class BagsOnSparkTest {
  private static final int ROWS = 24;
  private static final Trainer SGD =
      Trainer.of(Loss.mse(), Optimizer.sgd(0.1)).batchSize(8).shards(2).epochs(2);

  private final SparkSession spark = Sessions.shared();

  /** Row r has r % period ids. */
  private static int[] ids(int row, int period) {
    return IntStream.range(0, row % period).map(i -> (row + 3 * i) % 10).toArray();
  }

  private static Tensor padded(int period, int filler) {
    int[] all = new int[ROWS * period];
    Arrays.fill(all, filler);
    for (int row = 0; row < ROWS; row++) {
      System.arraycopy(ids(row, period), 0, all, row * period, row % period);
    }
    return Tensor.of(all, ROWS, period);
  }

  private Dataset<Row> bags() {
    List<Row> rows =
        IntStream.range(0, ROWS)
            .mapToObj(
                row ->
                    RowFactory.create(
                        ids(row, 5),
                        Arrays.stream(ids(row, 5)).mapToDouble(id -> id / 4.0).toArray(),
                        ids(row, 7),
                        ids(row, 3),
                        row % 2.0))
            .toList();
    return spark.createDataFrame(
        rows,
        StructType.fromDDL(
            "items array<int>, amounts array<double>, tags array<int>, words array<int>, label double"));
  }

  private static Network threeRaggedInputs(boolean sparse) {
    return Network.of(
        1,
        concat(
            sequential(
                input("items"),
                embeddingBag(10, 2).weights("amounts").lengthPower(0).sparse(sparse)),
            sequential(input("tags"), embeddingBag(10, 2).sparse(sparse)),
            sequential(input("words"), embedding(10, 2), meanOverTime().lengths("lengths"))),
        linear(6, 1));
  }

  private double[] scores(Network net, Dataset<Row> frame, String argument) {
    KindlingSql.register(spark, "score_bags", net);
    return frame.selectExpr("double(score_bags(" + argument + ")[0])").collectAsList().stream()
        .mapToDouble(row -> row.getDouble(0))
        .toArray();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void severalRaggedColumnsTrainAndScoreAsPaddedTensorsDo(boolean sparse) {
    NamedTensors inputs =
        NamedTensors.of(
            Map.of(
                "items",
                padded(5, -1),
                "amounts",
                padded(5, 0).div(4.0),
                "tags",
                padded(7, -1),
                "words",
                padded(3, 0),
                "lengths",
                Tensor.arange(ROWS).remainder(3)));
    Network local = threeRaggedInputs(sparse);
    SGD.fit(local, inputs.plus("label", Tensor.arange(ROWS).remainder(2).mul(1.0)));
    Network net = threeRaggedInputs(sparse);
    SparkTrainer.of(SGD).inputCols("items", "amounts", "tags", "words").fit(net, bags(), bags());
    local
        .parameters()
        .forEach(
            (name, expected) ->
                assertArrayEquals(
                    expected.toDoubleArray(),
                    net.parameters().get(name).toDoubleArray(),
                    1e-6,
                    name));
    assertArrayEquals(
        net.predict(inputs).toDoubleArray(),
        scores(net, bags().coalesce(1), "struct(items, amounts, tags, words)"));
  }

  @Test
  void aBagWithTooFewWeightsIsRefusedByItsRow() {
    Dataset<Row> frame =
        bags().selectExpr("items", "slice(amounts, 1, 2) amounts", "tags", "words", "label");
    String message =
        assertThrows(
                DataException.class,
                () ->
                    SparkTrainer.of(SGD)
                        .inputCols("items", "amounts", "tags", "words")
                        .fit(threeRaggedInputs(true), frame))
            .getMessage();
    assertEquals(
        "row 4: column \"amounts\" has 2 weights, and column \"items\" has 3 ids; each id needs one",
        message);
  }

  private Dataset<Row> vectors(List<Vector> vectors) {
    return spark.createDataFrame(
        IntStream.range(0, vectors.size())
            .mapToObj(row -> RowFactory.create(vectors.get(row), row % 2.0))
            .toList(),
        new StructType().add("features", SQLDataTypes.VectorType()).add("label", "double"));
  }

  private static Vector vector(Random random, int size, int nonzeros) {
    return Vectors.sparse(
        size,
        random.ints(0, size).distinct().limit(nonzeros).sorted().toArray(),
        random.doubles(nonzeros).toArray());
  }

  @Test
  void sparseAndDenseVectorsTrainAndScoreAsWithALinearLayer() {
    Random random = new Random(1);
    List<Vector> rows = new ArrayList<>();
    for (int row = 0; row < ROWS; row++) {
      Vector vector = vector(random, 40, row % 6);
      rows.add(row % 5 == 1 ? vector.toDense() : vector);
    }
    Dataset<Row> frame = vectors(rows);
    Network dense = Network.of(1, linear(40, 1));
    Network sparse = Network.of(1, sparseLinear(40, 1));
    sparse.loadWeights(
        Map.of(
            "0.weight",
            dense.parameters().get("0.weight").reshape(40, 1),
            "0.bias",
            dense.parameters().get("0.bias")));
    History expected = SparkTrainer.of(SGD).fit(dense, frame, frame);
    History history = SparkTrainer.of(SGD).fit(sparse, frame, frame);
    assertEquals(expected.validations().get(1).loss(), history.validations().get(1).loss(), 1e-6);
    assertArrayEquals(
        dense.parameters().get("0.weight").toDoubleArray(),
        sparse.parameters().get("0.weight").toDoubleArray(),
        1e-6);
    assertArrayEquals(
        scores(dense, frame, "features"), scores(sparse, frame.coalesce(1), "features"), 1e-6);
  }

  /** Made dense, the one batch of this test would take 8 GB. */
  @Test
  void aStepOnAMillionColumnsSendsOnlyItsNonzeros() {
    Random random = new Random(1);
    Dataset<Row> frame =
        vectors(IntStream.range(0, 2048).mapToObj(row -> vector(random, 1_000_000, 20)).toList());
    Network net = Network.of(1, sparseLinear(1_000_000, 1));
    History history = SparkTrainer.of(SGD.batchSize(2048).epochs(1)).fit(net, frame, frame);
    // For each non-zero: its id to ask for the weight, its id again, and a float. A few repeat.
    assertEquals(2048 * 20 * (8 + 8 + 4), (double) history.timing().gradientBytes(), 15_000);
    assertEquals(2048, scores(net, frame, "features").length);
  }

  @Test
  void aVectorOfAnotherSizeIsRefused() {
    Dataset<Row> frame = vectors(List.of(Vectors.zeros(5), Vectors.zeros(6)));
    String message =
        assertThrows(
                DataException.class,
                () -> SparkTrainer.of(SGD).fit(Network.of(1, sparseLinear(5, 1)), frame))
            .getMessage();
    assertTrue(
        message.endsWith(
            "column \"features\" holds a vector of size 6, and sparseLinear has 5 inputs"),
        message);
  }
}
