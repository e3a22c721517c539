package kindling.train;

import static kindling.nn.Layers.identity;
import static kindling.nn.Layers.linear;
import static kindling.train.Toy.assertRefused;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import kindling.nn.InBatchSoftmax;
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
  void logQTakesTheLogarithmOfEachItemsCountFromItsScores() {
    // Equal scores, less log 1 and log 3, give the two items the chances 3/4 and 1/4.
    Tensor output = Tensor.of(new float[] {0, 0, 1, 0, 0, 3}, 2, 3);
    InBatchSoftmax loss = Loss.inBatchSoftmax().logQ(true);
    assertArrayEquals(
        new double[] {-Math.log(0.75), -Math.log(0.25)},
        loss.perExample(output, Tensor.of(new long[] {7, 8})).toDoubleArray(),
        1e-6);
    Evaluation inShards =
        Trainer.of(loss, Optimizer.sgd(0.1))
            .evaluate(Network.of(1, identity()), NamedTensors.of("features", output));
    assertEquals(-Math.log(0.75 * 0.25) / 2, inShards.loss(), 1e-6);
    assertRefused("[rows, 2 * width + 1]", () -> loss.mean(PAIRS));
    assertRefused("must be above zero, not 0", () -> loss.mean(Tensor.zeros(2, 3)));
  }

  @Test
  void logQIsInTheNameThatCheckpointsCompareOnlyWhenItIsOn() {
    assertEquals(
        "inBatchSoftmax(temperature 1.0, normalize false)",
        Loss.inBatchSoftmax().logQ(false).toString());
    assertEquals(
        "inBatchSoftmax(temperature 1.0, normalize false, logQ true)",
        Loss.inBatchSoftmax().logQ(true).toString());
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
