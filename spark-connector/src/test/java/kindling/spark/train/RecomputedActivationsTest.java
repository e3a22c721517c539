package kindling.spark.train;

import static kindling.nn.Layers.dropout;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.residual;
import static kindling.nn.Layers.sequential;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.concurrent.atomic.AtomicLong;
import kindling.nn.Layer;
import kindling.nn.Network;
import kindling.nn.Pass;
import kindling.spark.Sessions;
import kindling.tensor.Tensor;
import kindling.train.History;
import kindling.train.Trainer;
import org.junit.jupiter.api.Test;

class RecomputedActivationsTest {
  /** Spark's local workers share it with the test. */
  private static final AtomicLong ROWS_SEEN = new AtomicLong();

  private record RowCounter() implements Layer {
    @Override
    public Tensor forward(Pass pass, Tensor x) {
      ROWS_SEEN.addAndGet(x.size(0));
      return x;
    }
  }

  private static Network network() {
    return Network.of(
        1,
        linear(Fits.WIDTH, 8),
        residual(sequential(linear(8, 8), dropout(0.25), new RowCounter())),
        linear(8, 3));
  }

  @Test
  void workersRunEachBlockTwiceAndTrainTheSameWeights() {
    Fits data = Fits.of(90);
    Trainer trainer = Fits.trainer().shards(3);
    Network kept = network();
    SparkTrainer.of(trainer).fit(kept, data.frame(Sessions.shared(), 3));
    long once = ROWS_SEEN.getAndSet(0);

    Trainer recomputing = trainer.recomputeActivations(true);
    Network recomputed = network();
    History history =
        SparkTrainer.of(recomputing).fit(recomputed, data.frame(Sessions.shared(), 3));
    assertEquals(once + history.examples(), ROWS_SEEN.get());
    assertArrayEquals(Fits.weights(kept), Fits.weights(recomputed));
  }
}
