package kindling.train;

import static kindling.nn.Layers.batchNorm;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import kindling.nn.Layer;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.nn.Pass;
import kindling.optim.Optimizer;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;

class RepeatedLayerTest {
  private record Twice(Layer norm) implements Layer {
    @Override
    public Tensor forward(Pass pass, Tensor x) {
      return pass.forward("norm", x).add(pass.forward("norm", x.mul(2)));
    }

    @Override
    public Map<String, Layer> children() {
      return Map.of("norm", norm);
    }
  }

  @Test
  void aBatchNormThatRunsTwiceMovesItsMomentsTwice() {
    // Each half has a variance of 2, and the halves' means are 8 and 12.
    Tensor x = Tensor.of(new float[] {7, 9, 11, 13}, 4, 1);
    Trainer trainer = Trainer.of(Loss.mse(), Optimizer.sgd(0.1)).shuffle(false).batchSize(4);
    for (Trainer halves : List.of(trainer.shards(2), trainer.batchSize(2).accumulate(2))) {
      Network network = Network.of(1, new Twice(batchNorm(1).momentum(0.5)));
      halves.fit(network, x, x);
      assertEquals(
          ((0 + 10) / 2.0 + 20) / 2, network.statistics().get("0.norm.running_mean").item());
      assertEquals(((1 + 2) / 2.0 + 8) / 2, network.statistics().get("0.norm.running_var").item());
    }
  }
}
