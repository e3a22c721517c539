package kindling.train;

import static kindling.nn.Layers.identity;
import static kindling.nn.Layers.linear;
import static kindling.train.Toy.assertRefused;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;

class InBatchTest {
  private static final Trainer TRAINER = Trainer.of(Loss.inBatchSoftmax(), Optimizer.sgd(0.1));

  /** Every query is 1 and the items are 1 to 4, so the rows' own items rank 4th, 3rd, 2nd, 1st. */
  private static final Tensor PAIRS = Tensor.of(new float[] {1, 1, 1, 2, 1, 3, 1, 4}, 4, 2);

  private static NamedTensors labelled(double... labels) {
    return NamedTensors.of("features", PAIRS, "label", Tensor.of(labels));
  }

  @Test
  void aColumnOfClicksTrainsAsNoLabelDoes() {
    assertEquals(
        Math.log(4), Loss.inBatchSoftmax().mean(Tensor.zeros(4, 2), Tensor.ones(4)).item(), 1e-6);
    Network clicked = Network.of(1, linear(2, 2));
    Network plain = clicked.copy();
    TRAINER.fit(clicked, labelled(1, 1, 1, 1));
    TRAINER.fit(plain, NamedTensors.of("features", PAIRS));
    assertArrayEquals(Toy.weights(plain), Toy.weights(clicked));
  }

  @Test
  void labelsThatCannotBeItemIdsAreRefused() {
    Network network = Network.of(1, linear(2, 2));
    for (NamedTensors rows :
        List.of(labelled(0, 1, 1, 0), labelled(5, 5, 5, 5), labelled(0.5, 2, 3, 4))) {
      assertRefused("takes item ids", () -> TRAINER.fit(network, rows));
      assertRefused("takes item ids", () -> TRAINER.evaluate(network, rows));
      try (Training training = TRAINER.start(network)) {
        assertRefused("takes item ids", () -> training.trainStep(rows));
      }
    }
  }

  @Test
  void topKRanksEachRowsOwnItem() {
    Network network = Network.of(1, identity());
    Trainer measuring = TRAINER.metrics(Metric.accuracy(), Metric.topK(3));
    Evaluation plain = measuring.evaluate(network, NamedTensors.of("features", PAIRS));
    assertEquals(0.25, plain.metric("accuracy"));
    assertEquals(0.75, plain.metric("top3"));
    // The last two rows have one item, so neither is the other's rival.
    assertEquals(0.5, measuring.evaluate(network, labelled(7, 8, 9, 9)).metric("accuracy"));
    // A last batch of one row has no rival at all.
    assertEquals(
        0.5, measuring.batchSize(3).evaluate(network, labelled(6, 7, 8, 9)).metric("accuracy"));
    assertRefused(
        "two embeddings",
        () -> TRAINER.metrics(Metric.rocAuc()).evaluate(network, labelled(6, 7, 8, 9)));
  }
}
