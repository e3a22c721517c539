package kindling.spark.train;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.relu;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import kindling.nn.Network;
import kindling.spark.Sessions;
import kindling.tensor.Tensor;
import kindling.train.History;
import kindling.train.Timing;
import kindling.train.Trainer;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What travels between workers and the driver, and when. */
@Timeout(120)
class ExchangeTest {
  private static final Map<String, String> SIMULATED =
      Map.of("spark.kindling.simulateExecutors", "true");

  private final Fits data = Fits.of(90);

  /** Several chunks. */
  private static Network wide() {
    return Network.of(1, linear(Fits.WIDTH, 300), relu(), linear(300, 600), relu(), linear(600, 3));
  }

  private static long bytes(Network network) {
    return network.parameters().values().stream().mapToLong(Tensor::nbytes).sum();
  }

  @Test
  void localWorkersHandOverTwoHalvesHoweverManyTheyAre() throws IOException {
    try (SparkSession spark = Sessions.of("local[5]")) {
      Trainer trainer = Fits.trainer().batchSize(15).shards(7);
      Network network = wide();
      History history = SparkTrainer.of(trainer).fit(network, data.frame(spark, 3));
      assertArrayEquals(data.local(trainer, wide()), Fits.weights(network));
      assertEquals(12, history.stepTimings().size());
      for (Timing step : history.stepTimings()) {
        assertEquals(2 * (bytes(network) + 2 * Double.BYTES), step.bytesSent());
        assertTrue(step.compute().toNanos() > 0 && step.data().toNanos() > 0);
      }
    }
  }

  @Test
  void accumulatedBatchesAreOneExchange() throws IOException {
    try (SparkSession spark = Sessions.of("local[1]", SIMULATED)) {
      Trainer trainer = Fits.trainer().batchSize(15).accumulate(3);
      Network network = wide();
      Timing timing = SparkTrainer.of(trainer).fit(network, data.frame(spark, 3)).timing();
      assertArrayEquals(data.local(trainer, wide()), Fits.weights(network));
      assertEquals(4 * bytes(network), timing.weightBytes());
      assertEquals(4 * (bytes(network) + 2 * Double.BYTES), timing.gradientBytes());
    }
  }

  @ParameterizedTest
  @CsvSource({"true,true", "true,false", "false,true"})
  void manyExecutorsShareABudgetOfOneChunk(String socket, String peers) throws IOException {
    Map<String, String> settings = new HashMap<>(SIMULATED);
    settings.put("spark.kindling.socket", socket);
    settings.put("spark.kindling.peers", peers);
    settings.put("spark.kindling.aggregatorBytes", "1");
    try (SparkSession spark = Sessions.of("local[6]", settings)) {
      data.assertSameBits(Fits.trainer().shards(13), wide(), data.frame(spark, 3));
    }
  }
}
