package kindling.train;

import static kindling.nn.Layers.linear;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.ArrayList;
import java.util.List;
import kindling.Device;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.standin.Calls;
import kindling.standin.Graphs;
import kindling.standin.OnStandIn;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;

/** Local fits on a card that serves one process at a time. */
@OnStandIn(exclusive = true)
class ExclusiveGpuFitTest {
  private static final Device GPU = Device.cuda(0);
  private static final Trainer TRAINER =
      Trainer.of(Loss.mse(), Optimizer.adam(0.01)).device(GPU).batchSize(4).epochs(3);

  private final NamedTensors rows =
      NamedTensors.of(
          NamedTensors.FEATURES, Tensor.ones(8, 2), NamedTensors.LABEL, Tensor.ones(8, 1));
  private final Network network = Network.of(1, linear(2, 1));

  private static long openContexts() {
    return Calls.here(0).contexts() - Calls.here(0).releases();
  }

  @Test
  void aFitGivesUpTheCardEvenIfItsTrainingIsKept() {
    Trainer trainer = TRAINER.movingAverage(0.9).earlyStopping(EarlyStopping.patience(5));
    for (boolean graphs : List.of(false, true)) {
      Training training = Graphs.allowed(graphs, () -> trainer.start(network, rows, rows));
      while (training.hasNext()) {
        training.trainStep();
      }
      assertEquals(1, openContexts());
      training.finish();
      assertEquals(0, openContexts());
      assertEquals(6, training.history().steps());
    }
  }

  @Test
  void aFitThatFailsGivesUpTheCard() {
    Trainer failing =
        TRAINER.onStep(
            step -> {
              throw new IllegalStateException("enough");
            });
    assertThrows(IllegalStateException.class, () -> failing.fit(network, rows));
    assertEquals(0, openContexts());
  }

  @Test
  void weightsThatAListenerHasKeptStayReadable() {
    List<Tensor> kept = new ArrayList<>();
    TRAINER.onStep(step -> kept.add(network.parameters().get("0.weight"))).fit(network, rows);
    assertEquals(1, openContexts());
    assertArrayEquals(
        network.parameters().get("0.weight").toFloatArray(), kept.get(5).toFloatArray());
    kept.clear();
    GPU.emptyCache();
    assertEquals(0, openContexts());
  }
}
