package kindling.backend.cuda;

import static kindling.nn.Layers.conv2d;
import static kindling.nn.Layers.embedding;
import static kindling.nn.Layers.flatten;
import static kindling.nn.Layers.layerNorm;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.maxPool2d;
import static kindling.nn.Layers.positions;
import static kindling.nn.Layers.relu;
import static kindling.nn.Layers.transformerBlock;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import kindling.DType;
import kindling.Device;
import kindling.nn.Layer;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.standin.Calls;
import kindling.standin.OnStandIn;
import kindling.standin.StepCalls;
import kindling.tensor.Conv;
import kindling.tensor.Pool;
import kindling.tensor.Tensor;
import kindling.train.Trainer;
import org.junit.jupiter.api.Test;

/**
 * What a step of each benchmark asks of a card with an H100's multiprocessors, at its real size.
 */
@OnStandIn(dry = true, multiprocessors = 132)
class LaunchCountTest {
  private static void assertLaunches(int most, Network network, Tensor features, Tensor labels) {
    Trainer trainer =
        Trainer.of(Loss.crossEntropy(), Optimizer.adam(1e-3))
            .batchSize(features.size(0))
            .clipNorm(1);
    Calls launched = StepCalls.of(false, trainer, network, features, labels);
    assertTrue(launched.launches() <= most, launched.toString());
    assertEquals(1, launched.waits());

    // The graph, the check of the gradients, and the optimizer.
    Calls replayed = StepCalls.of(true, trainer, network, features, labels);
    assertEquals(
        List.of(1L, 2L, 1L), List.of(replayed.replays(), replayed.launches(), replayed.waits()));
  }

  private static Tensor zeros(DType dtype, long... shape) {
    return Tensor.on(Device.CPU, dtype).zeros(shape);
  }

  @Test
  void theMlpTakesAtMostTwentyLaunches() {
    Network network =
        Network.of(0, linear(784, 512), relu(), linear(512, 256), relu(), linear(256, 10));
    assertLaunches(20, network, zeros(DType.F32, 256, 784), zeros(DType.U8, 256));
  }

  @Test
  void theCnnTakesAtMostThirtyFive() {
    Conv padded = Conv.defaults().padding(1);
    Network network =
        Network.of(
            0,
            conv2d(1, 32, 3, padded),
            relu(),
            maxPool2d(Pool.of(2)),
            conv2d(32, 64, 3, padded),
            relu(),
            maxPool2d(Pool.of(2)),
            flatten(),
            linear(3136, 128),
            relu(),
            linear(128, 10));
    assertLaunches(35, network, zeros(DType.F32, 128, 1, 28, 28), zeros(DType.U8, 128));
  }

  @Test
  void theTransformerTakesAtMostNinety() {
    Layer block = transformerBlock(128, 4, 512, true);
    Network network =
        Network.of(
            0,
            embedding(256, 128),
            positions(64, 128),
            block,
            block,
            layerNorm(128),
            linear(128, 256));
    assertLaunches(90, network, zeros(DType.I64, 32, 64), zeros(DType.I64, 32, 64));
  }
}
