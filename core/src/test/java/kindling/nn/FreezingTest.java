package kindling.nn;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.named;
import static kindling.nn.Layers.relu;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.util.List;
import java.util.Map;
import kindling.DType;
import kindling.Device;
import kindling.KindlingException;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Plan;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;

class FreezingTest {
  /** Gives 1 if it is frozen and 0 if not, and proposes a new count. */
  private record Counter() implements Layer {
    @Override
    public Tensor forward(Pass pass, Tensor x) {
      pass.updateStatistic("count", pass.parameter("count").add(1));
      return x.mul(0).add(pass.isFrozen() ? 1 : 0);
    }

    @Override
    public List<Parameter> parameters() {
      return List.of(
          Parameter.of("weight", Init.ones(), 1), Parameter.statistic("count", Init.zeros(), 1));
    }
  }

  private final Network network =
      Network.of(
          0,
          named("fc", linear(2, 3), relu()),
          named("fc2", linear(3, 1000)),
          named("counter", new Counter()));

  private static List<String> frozen(Network network) {
    return NetworkAccess.NETWORKS.plan(network).slots().stream()
        .filter(Plan.Slot::frozen)
        .map(Plan.Slot::name)
        .toList();
  }

  @Test
  void aNameCoversALayerOrOneParameter() {
    network.freeze("fc", "counter.weight");
    assertEquals(List.of("fc.0.weight", "fc.0.bias", "counter.weight"), frozen(network));
    assertTrue(network.isFrozen("fc"));
    assertFalse(network.isFrozen("counter"));
    network.unfreeze("fc.0.bias");
    assertFalse(network.isFrozen("fc"));
    assertTrue(network.isFrozen("fc.0.weight"));
    network.freezeAllExcept("fc", "fc2.bias");
    assertEquals(List.of("fc2.weight", "counter.weight", "counter.count"), frozen(network));
    network.unfreezeAll();
    assertEquals(List.of(), frozen(network));
  }

  @Test
  void aNameMayCoverAGroupOfALayersOwnParameters() {
    Network block = Network.of(0, Layers.transformerBlock(4, 2, 8, false));
    block.freeze("0.self_attn.out_proj");
    assertEquals(
        List.of("0.self_attn.out_proj.weight", "0.self_attn.out_proj.bias"), frozen(block));
  }

  @Test
  void anUnknownNameIsRefusedWithThoseThereAreAndNothingChanges() {
    assertEquals(
        "freeze: there is no layer or parameter \"head\"; there are [fc, fc.0, fc.1, fc2, counter,"
            + " fc.0.weight, fc.0.bias, fc2.weight, fc2.bias, counter.weight, counter.count]",
        assertThrows(KindlingException.class, () -> network.freeze("fc", "head")).getMessage());
    assertEquals(List.of(), frozen(network));
    assertThrows(KindlingException.class, () -> network.isFrozen("head"));
  }

  @Test
  void aFrozenLayerKnowsItAndItsStatisticsStay() {
    network.freeze("counter.weight");
    assertEquals(0, trainingPass().output().amax().item());
    assertEquals(1, trainingPass().proposals().size());
    network.freeze("counter");
    assertEquals(1, trainingPass().output().amax().item());
    assertEquals(Map.of(), trainingPass().proposals());
  }

  private Plan.Result trainingPass() {
    return NetworkAccess.NETWORKS
        .plan(network)
        .forward(
            NetworkAccess.NETWORKS.values(network),
            NamedTensors.of("features", Tensor.ones(1, 2)),
            new Plan.Mode(true, 0, 0));
  }

  @Test
  void copiesKeepWhatIsFrozenAndGoTheirOwnWay() throws IOException, ClassNotFoundException {
    network.freeze("fc2");
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(network);
    }
    Network sent =
        (Network) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    for (Network copy :
        List.of(network.copy(), network.to(DType.F64), network.to(Device.CPU), sent)) {
      assertEquals(List.of("fc2.weight", "fc2.bias"), frozen(copy));
      copy.unfreezeAll();
      assertTrue(network.isFrozen("fc2"));
    }
  }

  @Test
  void aSummaryShowsShapesCountsAndWhatIsFrozen() {
    network.freeze("fc.0.bias", "fc2");
    Summary summary = network.summary(Tensor.ones(5, 2));
    network.unfreezeAll();
    assertEquals(
        """
        layer    type        output     parameters  frozen
        fc       sequential  [5, 3]              9  partly
        fc.0     linear      [5, 3]              9  partly
        fc.1     relu        [5, 3]              0
        fc2      linear      [5, 1000]       4,000  yes
        counter  custom      [5, 1000]           1
        4,010 parameters: 7 trainable, 4,003 frozen; 1 running statistics\
        """,
        summary.toString());
    Summary.Row row = summary.rows().get(3);
    row.outputShape().orElseThrow()[0] = 0;
    assertArrayEquals(new long[] {5, 1000}, row.outputShape().orElseThrow());
    assertTrue(row.isFrozen());
    assertEquals(0, network.statistics().get("counter.count").item());
  }
}
