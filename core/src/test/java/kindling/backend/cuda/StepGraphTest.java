package kindling.backend.cuda;

import static kindling.nn.Layers.dropout;
import static kindling.nn.Layers.linear;
import static kindling.tensor.internal.TensorAccess.TENSORS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.function.UnaryOperator;
import kindling.DType;
import kindling.Device;
import kindling.nn.Layer;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.nn.Pass;
import kindling.optim.Optimizer;
import kindling.standin.Calls;
import kindling.standin.OnStandIn;
import kindling.standin.StepCalls;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;
import kindling.train.Trainer;
import org.junit.jupiter.api.Test;

/** Which steps are replayed. ReplayChecks shows that those have the right bits. */
@OnStandIn
class StepGraphTest {
  private static final Device GPU = Device.cuda(0);

  private final Tensor x = Tensor.randn(Rng.of(1), 32, 4);
  private final Tensor y = x.argmax(1);
  private final Trainer trainer = Trainer.of(Loss.crossEntropy(), Optimizer.sgd(0.1)).batchSize(4);

  /** It does something else in each call, which a replay would miss. */
  private static final class Counting implements Layer {
    private static final long serialVersionUID = 1;
    private int calls;

    @Override
    public Tensor forward(Pass pass, Tensor x) {
      return x.mul(++calls);
    }
  }

  @Test
  @OnStandIn // A JVM of its own, without the other tests' garbage.
  void builtInLayersAreReplayedAndTheGraphsMemoryComesBack() {
    Network network = Network.of(1, linear(4, 8), dropout(0.5), linear(8, 4));
    assertEquals(0, StepCalls.of(false, trainer.shards(2), network, x, y).replays());
    assertEquals(1, StepCalls.of(true, trainer.shards(2), network, x, y).replays());

    GPU.emptyCache();
    assertEquals(0, Calls.here(0).liveBytes());
  }

  @Test
  void aUsersLayerOrLossIsNeverReplayed() {
    Loss own = (output, target) -> output.square().sum(1);
    assertEquals(
        0,
        StepCalls.of(true, trainer, Network.of(1, linear(4, 4), new Counting()), x, y).replays());
    assertEquals(
        0,
        StepCalls.of(
                true,
                Trainer.of(own, Optimizer.sgd(0.01)).batchSize(4),
                Network.of(1, linear(4, 4)),
                x,
                y)
            .replays());
  }

  private static boolean replays(UnaryOperator<Tensor> step) {
    Tensor input = Tensor.ones(4).to(GPU);
    try (Recording recording = Cuda.backend(0).record();
        StepGraph graph = recording.finish(List.of(TENSORS.data(step.apply(input))))) {
      return graph != null;
    }
  }

  @Test
  void workThatAReplayWouldNotRepeatGivesNoGraph() {
    assertTrue(replays(input -> input.mul(Tensor.arange(4).to(GPU))));
    assertFalse(replays(input -> input.mul(input.sum().item())), "a read");
    assertFalse(
        replays(input -> Tensor.ones(4).to(GPU).addInPlace(input)), "a constant that changes");
    assertFalse(
        replays(input -> input.mul(Tensor.on(GPU, DType.F32).rand(Rng.of(1), 4))),
        "a seed of its own");
    assertFalse(
        replays(
            input ->
                TensorMemory.allocate(GPU, DType.F32, 100 << 20)
                    .narrow(0, 0, 4)
                    .copyInPlace(input)),
        "too much memory");
  }
}
