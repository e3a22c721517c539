package kindling.train;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.tanh;
import static kindling.train.Toy.weights;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import kindling.DType;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WholeBatchNegativesTest {
  private static final NamedTensors PLAIN =
      NamedTensors.of("features", Tensor.randn(Rng.of(1), 32, 3));

  @Test
  void anyNumberOfShardsTrainsAsOneDoes() {
    NamedTensors labelled = PLAIN.plus("label", Tensor.of(new Random(1).longs(32, 0, 9).toArray()));
    NamedTensors weighted =
        labelled.plus(NamedTensors.EXAMPLE_WEIGHT, Tensor.rand(Rng.of(2), 32).gt(0.2).mul(1.5));
    Trainer trainer =
        Trainer.of(Loss.inBatchSoftmax().temperature(0.5).normalize(true), Optimizer.sgd(0.1))
            .batchSize(13)
            .epochs(2);
    NamedTensors close = PLAIN.plus("label", labelled.get("label").add(-(1L << 60) - 4));
    for (NamedTensors rows : List.of(PLAIN, labelled, weighted, close)) {
      for (Trainer each : List.of(trainer, trainer.accumulate(2))) {
        Network start = Network.of(1, linear(3, 5), tanh(), linear(5, 4)).to(DType.F64);
        Network whole = start.copy();
        History expected = each.shards(1).fit(whole, rows);
        for (int shards : new int[] {2, 5, 13}) {
          Network parted = start.copy();
          History found = each.shards(shards).fit(parted, rows);
          assertArrayEquals(weights(whole), weights(parted), 1e-12);
          assertEquals(expected.epochLosses().get(1), found.epochLosses().get(1), 1e-12);
        }
      }
    }
  }

  /** Release 0.1.0 wrote the checkpoint at step 3, and ended with these weights. */
  @Test
  void aCheckpointWithTheNegativesOfEachShardKeepsThem(@TempDir Path folder) throws IOException {
    try (InputStream fixture =
        getClass().getResourceAsStream("shard-negatives/checkpoint.safetensors")) {
      Files.copy(fixture, folder.resolve("checkpoint.safetensors"));
    }
    Trainer trainer =
        Trainer.of(Loss.inBatchSoftmax(), Optimizer.sgd(0.1)).batchSize(8).checkpoints(folder, 3);
    trainer.epochs(1).fit(Network.of(1, linear(3, 2)), PLAIN);
    Network network = Network.of(1, linear(3, 2));
    trainer.epochs(2).fit(network, PLAIN);
    assertArrayEquals(
        new double[] {0.3148417, 0.032717, -0.1889629, 0.2581218, -0.2544585, -0.0855832},
        network.parameters().get("0.weight").toDoubleArray(),
        1e-6);
  }
}
