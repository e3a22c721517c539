package kindling.spark.ml;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.relu;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.ServiceLoader;
import java.util.stream.Stream;
import kindling.KindlingException;
import kindling.nn.Network;
import kindling.spark.Sessions;
import kindling.tensor.Tensor;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.Transformer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** What a Spark Connect server does with the stages. {@code bin/check-python} has a real one. */
@Timeout(180)
class RebuiltStagesTest {
  private static Dataset<Row> frame;

  @TempDir Path folder;

  @BeforeAll
  static void start() {
    frame =
        Sessions.shared(Sessions.KRYO)
            .range(0, 20, 1, 1)
            .selectExpr("array(sin(id), cos(id)) features", "id % 2 label");
  }

  private static float[] weights(Network network, String name) {
    return network.parameters().get(name).toFloatArray();
  }

  @Test
  void theServerFindsEveryStage() {
    assertEquals(
        List.of(
            NeuralClassifier.class,
            NeuralRegressor.class,
            TwoTowerRecommender.class,
            Embedder.class,
            NetworkTransformer.class,
            NeuralClassificationModel.class,
            NeuralRegressionModel.class,
            RankingRequest.class,
            TextGenerator.class,
            TwoTowerModel.class),
        Stream.of(Estimator.class, Transformer.class)
            .flatMap(kind -> ServiceLoader.load(kind).stream())
            .map(provider -> (Object) provider.type())
            .filter(type -> type.toString().contains("kindling"))
            .toList());
  }

  @Test
  void anEstimatorThatIsRebuiltFromParamsKeepsItsInitialModel() throws IOException {
    Network start = Network.of(3, linear(2, 4), relu(), linear(4, 2));
    start.freeze("0");
    NeuralClassifier saved = new NeuralClassifier().setInitialModel(start).setBatchSize(5);
    String path = folder.resolve("plan").toString();
    saved.save(path);

    NeuralClassifier rebuilt = new NeuralClassifier(saved.uid()).setEpochs(1);
    NeuralClassifier unused = NeuralClassifier.load(path);
    rebuilt.set(rebuilt.getParam(ClientParams.LOADED_FROM), path);
    rebuilt.set(
        rebuilt.getParam(ClientParams.LOADED_SAVE),
        frame.sparkSession().conf().get("kindling.loaded." + saved.uid()));
    // Another client replaces the stage, and loads that.
    saved.setInitialModel(Network.of(4, linear(2, 2))).write().overwrite().save(path);
    unused = NeuralClassifier.load(path);
    NeuralClassificationModel model = rebuilt.fit(frame);
    assertArrayEquals(weights(start, "0.weight"), weights(model.network(), "0.weight"));
    // The client has cleared the batch size.
    assertEquals(2, model.summary().steps());
    assertFalse(model.getStandardization());

    String copy = folder.resolve("copy").toString();
    model.write().saveToLocal(copy);
    Tensor rows = Tensor.of(new float[] {1, 2, -3, 0}, 2, 2);
    assertArrayEquals(
        model.predictProbabilityRows(rows).toDoubleArray(),
        NeuralClassificationModel.read()
            .loadFromLocal(copy)
            .predictProbabilityRows(rows)
            .toDoubleArray());
  }

  @Test
  void aTransformerFollowsItsModelPath() {
    NetworkTransformer transformer = new NetworkTransformer();
    String message = assertThrows(KindlingException.class, transformer::network).getMessage();
    assertTrue(message.contains("modelPath"), message);
    for (long seed : new long[] {1, 2}) {
      Network network = Network.of(seed, linear(2, 1));
      network.save(folder.resolve("model " + seed));
      transformer.setModelPath(folder.resolve("model " + seed).toString());
      assertArrayEquals(weights(network, "0.weight"), weights(transformer.network(), "0.weight"));
    }
    assertThrows(KindlingException.class, transformer.setModelPath("")::network);
  }
}
