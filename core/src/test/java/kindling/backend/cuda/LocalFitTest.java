package kindling.backend.cuda;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.tanh;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import kindling.Device;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.standin.Calls;
import kindling.standin.OnStandIn;
import kindling.tensor.MemoryStats;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.train.History;
import kindling.train.Trainer;
import org.junit.jupiter.api.Test;

/** Tests that count have a device of their own, which the collector has no other tensors on. */
@OnStandIn(devices = 4, megabytes = 2)
class LocalFitTest {
  private static final Device GPU = Device.cuda(0);
  private static final int BATCH = 16;
  private static final int FEATURES = 8;

  /** The loss, its weight, and each gradient's sum of squares, which shows whether it is finite. */
  private static final int VERDICT_BYTES = 6 * Double.BYTES;

  private final Tensor x = Tensor.randn(Rng.of(1), 4 * BATCH, FEATURES);
  private final Tensor y = x.narrow(1, 0, 3).argmax(1);
  private final Trainer trainer =
      Trainer.of(Loss.crossEntropy(), Optimizer.adam(0.02)).batchSize(BATCH).seed(3);

  private static Network network() {
    return Network.of(7, linear(FEATURES, 16), tanh(), linear(16, 3));
  }

  private static float[] weights(Network network) {
    return Tensor.cat(network.parameters().values().stream().map(Tensor::flatten).toList(), 0)
        .toFloatArray();
  }

  @Test
  void aFitAgreesWithTheCpusAndRepeatsBitForBit() {
    for (int shards : new int[] {1, 3}) {
      Trainer sharded = trainer.epochs(5).shards(shards).batchSize(20);
      Network onCpu = network();
      Network visiting = network();
      Network resident = network().to(GPU);
      History expected = sharded.fit(onCpu, x, y);
      History first = sharded.device(GPU).fit(visiting, x, y);
      History second = sharded.fit(resident, x.to(GPU), y.to(GPU));
      assertEquals(List.of(Device.CPU, GPU), List.of(visiting.device(), resident.device()));
      assertArrayEquals(weights(onCpu), weights(visiting), 1e-4f);
      assertEquals(expected.epochLosses().get(4), first.epochLosses().get(4), 1e-5);
      assertArrayEquals(weights(visiting), weights(resident));
      assertEquals(first.epochLosses(), second.epochLosses());

      Tensor scores = resident.predict(x);
      assertEquals(Device.CPU, scores.device());
      assertArrayEquals(onCpu.predict(x).toFloatArray(), scores.toFloatArray(), 1e-3f);
    }
  }

  @Test
  void aFitThatIsStoppedLeavesItsLastWeightsWhereTheyWere() {
    Trainer stopping =
        trainer.onStep(
            step -> {
              if (step.number() == 3) {
                throw new IllegalStateException("enough");
              }
            });
    Network onCpu = network();
    Network visiting = network();
    assertThrows(IllegalStateException.class, () -> stopping.fit(onCpu, x, y));
    assertThrows(IllegalStateException.class, () -> stopping.device(GPU).fit(visiting, x, y));
    assertEquals(Device.CPU, visiting.device());
    assertArrayEquals(weights(onCpu), weights(visiting), 1e-5f);
  }

  @Test
  void twoThousandStepsHoldConstantMemoryAndHandles() {
    Device gpu = Device.cuda(1);
    List<Calls> calls = new ArrayList<>();
    List<Long> live = new ArrayList<>();
    trainer
        .device(gpu)
        .epochs(500)
        .onStep(
            step -> {
              if (step.number() == 50 || step.number() == 2000) {
                calls.add(Calls.here(1));
                live.add(MemoryStats.of(gpu).liveBytes());
              }
            })
        .fit(network(), x, y);
    Calls used = calls.get(1).since(calls.get(0));
    assertEquals(live.get(0), live.get(1));
    assertEquals(0, used.allocations() + used.frees() + used.hostAllocations(), used.toString());
    assertEquals(
        0,
        used.contexts() + used.streams() + used.events() + used.modules() + used.functions(),
        used.toString());
  }

  @Test
  void withTheRowsOnTheDeviceAStepSendsRowNumbersAndReadsOnlyItsVerdict() {
    for (Calls step : steps(Device.cuda(2), x, y)) {
      assertEquals(BATCH * Long.BYTES, step.uploadedBytes(), step.toString());
      assertTrue(step.downloadedBytes() <= VERDICT_BYTES, step.toString());
      assertEquals(List.of(1L, 1L), List.of(step.waits(), step.downloads()));
    }
  }

  @Test
  void rowsThatDoNotFitAreSentABatchAtATime() {
    Tensor many = Tensor.randn(Rng.of(2), 70_000, FEATURES);
    for (Calls step : steps(Device.cuda(3), many, many.narrow(1, 0, 3).argmax(1))) {
      assertEquals(
          BATCH * (FEATURES * Float.BYTES + Long.BYTES), step.uploadedBytes(), step.toString());
      assertTrue(step.downloadedBytes() <= VERDICT_BYTES, step.toString());
    }
  }

  /** The calls of a fit's second to eighth steps. */
  private List<Calls> steps(Device gpu, Tensor features, Tensor labels) {
    List<Calls> totals = new ArrayList<>();
    Trainer counting =
        trainer
            .device(gpu)
            .epochs(2)
            .onStep(
                step -> {
                  totals.add(Calls.here(gpu.index()));
                  if (step.number() == 8) {
                    throw new IllegalStateException("enough");
                  }
                });
    assertThrows(IllegalStateException.class, () -> counting.fit(network(), features, labels));
    assertEquals(8, totals.size());
    List<Calls> steps = new ArrayList<>();
    for (int i = 1; i < totals.size(); i++) {
      steps.add(totals.get(i).since(totals.get(i - 1)));
    }
    return steps;
  }
}
