package kindling.spark.ml;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.KindlingException;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Plan;
import kindling.onnx.OnnxModel;
import kindling.spark.Sessions;
import kindling.tensor.Tensor;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** When a default network has sparse tables, and when it keeps its dense ones. */
class SparseDefaultsTest {
  private static final int WIDTH = 30_000;

  private final SparkSession spark = Sessions.shared();

  private static List<List<Long>> sparseShapes(Network network) {
    return NetworkAccess.NETWORKS.plan(network).slots().stream()
        .filter(Plan.Slot::sparse)
        .map(Plan.Slot::shape)
        .toList();
  }

  private static Layer firstLayer(NeuralModel<?> model) {
    return model.network().layer().children().get("0");
  }

  /** The label is 1 in column 7, and 3 in column 20,000, whose values are far greater. */
  private Dataset<Row> vectors() {
    List<Row> rows =
        IntStream.range(0, 32)
            .mapToObj(
                row ->
                    RowFactory.create(
                        Vectors.sparse(
                            WIDTH,
                            new int[] {row % 2 == 0 ? 7 : 20_000, WIDTH - 1},
                            new double[] {row % 2 == 0 ? 1 : 50_000, 5}),
                        1.0 + 2 * (row % 2)))
            .toList();
    return spark.createDataFrame(
        rows, new StructType().add("features", SQLDataTypes.VectorType()).add("label", "double"));
  }

  private static NeuralRegressor regressor() {
    return new NeuralRegressor().setHiddenLayers(new int[0]).setEpochs(1).setBatchSize(32);
  }

  @Test
  void onlyACategoryOfOverTenThousandValuesGetsASparseTable() {
    Dataset<Row> frame =
        spark
            .range(0, 24_000, 1, 3)
            .selectExpr(
                "concat('u', id % 12000) user",
                "concat('s', id % 10000) shop", "double(id % 2) label");
    NeuralRegressor stage =
        regressor().setInputCols(new String[] {"user", "shop"}).setBatchSize(24_000).setShards(1);
    // The least power of two above four times 12,000, and a row for missing values.
    assertEquals(List.of(List.of(65_537L, 16L)), sparseShapes(stage.fit(frame).network()));
    Network dense = stage.setSparseTables(false).fit(frame).network();
    assertEquals(List.of(), sparseShapes(dense));
    assertArrayEquals(new long[] {16_385, 16}, dense.parameters().get("0.0.1.weight").shape());
  }

  @Test
  void wideSparseVectorsAreScaledAndGoToASparseLayer() {
    NeuralRegressionModel model =
        regressor()
            .setOptimizer("sgd")
            .setLearningRate(0.1)
            .setMovingAverage(false)
            .setEpochs(100)
            .fit(vectors());
    assertEquals(Layers.sparseLinear(WIDTH, 1), firstLayer(model));
    for (Row row : model.transform(vectors()).select("label", "prediction").collectAsList()) {
      assertEquals(row.getDouble(0), row.getDouble(1), 0.05);
    }
    Tensor pairs = Tensor.of(new double[] {20_000, 50_000, WIDTH - 1, 5}, 1, 2, 2);
    assertEquals(3, OnnxModel.of(model.network(), pairs).toNetwork().predict(pairs).item(), 0.05);
  }

  @Test
  void aWideVectorAmongRawColumnsGoesToASparseLayer(@TempDir Path folder) {
    Dataset<Row> frame = vectors().selectExpr("features words", "'Bern' town", "label");
    NeuralRegressionModel model =
        new NeuralRegressor()
            .setInputCols(new String[] {"words", "town"})
            .setEpochs(60)
            .setBatchSize(32)
            .setLearningRate(0.01)
            .setMovingAverage(false)
            .fit(frame);
    assertEquals(List.of(List.of((long) WIDTH, 16L)), sparseShapes(model.network()));
    List<Row> scored = model.transform(frame).collectAsList();
    scored.forEach(
        row -> assertEquals(row.<Double>getAs("label"), row.<Double>getAs("prediction"), 0.5));

    model.network().save(folder.resolve("model"));
    Network loaded = Network.load(folder.resolve("model"));
    assertEquals(
        NetworkAccess.NETWORKS.preparation(model.network()),
        NetworkAccess.NETWORKS.preparation(loaded));
    assertTrue(
        assertThrows(KindlingException.class, () -> OnnxModel.of(loaded))
            .getMessage()
            .contains("column \"words\" holds sparse vectors"));
  }

  @Test
  void aCheckpointResumesWithTheLayersThatItHad(@TempDir Path folder) {
    for (boolean sparse : List.of(false, true)) {
      String checkpoints = folder.resolve("fit-" + sparse).toString();
      Layer expected = sparse ? Layers.sparseLinear(WIDTH, 1) : Layers.linear(WIDTH, 1);
      assertEquals(
          expected,
          firstLayer(
              regressor().setSparseTables(sparse).setCheckpointDir(checkpoints).fit(vectors())));
      assertEquals(expected, firstLayer(regressor().setCheckpointDir(checkpoints).fit(vectors())));
    }
  }

  @Test
  void anEstimatorThatWasSavedWithoutTheParamKeepsDenseTables(@TempDir Path folder)
      throws IOException {
    String path = folder.resolve("stage").toString();
    regressor().save(path);
    assertTrue(NeuralRegressor.load(path).getSparseTables());
    try (Stream<Path> files = Files.list(Path.of(path, "metadata"))) {
      for (Path file : files.toList()) {
        if (file.toString().endsWith(".crc")) {
          Files.delete(file);
        } else {
          Files.writeString(
              file,
              Files.readString(file)
                  .replaceAll("\"sparseTables\":true,|,\"sparseTables\":true", ""));
        }
      }
    }
    assertFalse(NeuralRegressor.load(path).getSparseTables());
  }
}
