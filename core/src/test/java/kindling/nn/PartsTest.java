package kindling.nn;

import static kindling.nn.Layers.concat;
import static kindling.nn.Layers.input;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.named;
import static kindling.nn.Layers.relu;
import static kindling.nn.Layers.residual;
import static kindling.nn.Layers.sequential;
import static kindling.nn.Layers.tanh;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import kindling.DType;
import kindling.DataException;
import kindling.KindlingException;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PartsTest {
  private static final Tensor X = Tensor.of(new float[] {1, -2, 3, -4}, 2, 2);

  private final Network towers =
      Network.of(
          7,
          concat(named("user", input("u"), linear(3, 2)), named("item", input("i"), linear(2, 4))));

  private static Network prepared(Layer... layers) {
    List<Preparation.Column> columns =
        List.of(new Preparation.Numeric("a", 1, 2), new Preparation.Numeric("b", 0, 4));
    return NetworkAccess.NETWORKS.prepared(Network.of(0, layers), new Preparation(columns, "y"));
  }

  @Test
  void aTowerScoresAndSavesAloneWithItsOwnInput(@TempDir Path folder) {
    towers.part("item").save(folder);
    Network item = Network.load(folder);
    assertEquals(Set.of("1.weight", "1.bias"), item.parameters().keySet());
    Tensor both = towers.predict(NamedTensors.of("u", Tensor.ones(2, 3), "i", X));
    assertArrayEquals(
        both.narrow(1, 2, 4).toFloatArray(), item.predict(NamedTensors.of("i", X)).toFloatArray());
  }

  @Test
  void aPartHasCopiesOfTheWeightsAndKeepsWhatIsFrozen() {
    towers.freeze("item.1.bias");
    Network layer = towers.part("0.item.1");
    assertTrue(layer.isFrozen("bias"));
    assertFalse(layer.isFrozen("weight"));
    assertFalse(
        layer.parameters().get("weight").sharesMemory(towers.parameters().get("0.item.1.weight")));
  }

  @Test
  void aPartKeepsThePreparationOnlyIfItGetsTheFeatures() {
    Network network =
        prepared(
            named("both", concat(named("first", sequential()), relu())),
            named("later", sequential()),
            named("asks", input("features"), sequential()),
            named("other", input("more")),
            named("mixed", residual(input("features"))));
    float[] standardized = {0, -0.5f, 1, -1};
    assertArrayEquals(standardized, network.part("both.first").predict(X).toFloatArray());
    assertArrayEquals(standardized, network.part("asks").predict(X).toFloatArray());
    assertArrayEquals(X.toFloatArray(), network.part("later").predict(X).toFloatArray());
    assertArrayEquals(
        X.toFloatArray(), network.part("other").predict(NamedTensors.of("more", X)).toFloatArray());
    assertTrue(
        assertThrows(KindlingException.class, () -> network.part("mixed"))
            .getMessage()
            .contains("takes both"));
  }

  @Test
  void aPreparationIsNotBypassedByAnotherInputName() {
    assertThrows(DataException.class, () -> prepared(relu()).predict(NamedTensors.of("x", X)));
  }

  @Test
  void anUnknownOrAmbiguousNameIsRefusedWithTheChoices() {
    assertEquals(
        "part: there is no layer \"1\"; there are [0, 0.user, 0.user.0, 0.user.1, 0.item,"
            + " 0.item.0, 0.item.1]",
        assertThrows(KindlingException.class, () -> towers.part("1")).getMessage());
    Network twice = Network.of(0, concat(named("a", relu())), concat(named("a", relu())));
    assertEquals(
        "part: \"a\" could be any of [0.a, 1.a]; name one in full",
        assertThrows(KindlingException.class, () -> twice.part("a")).getMessage());
  }

  @Test
  void aNewHeadGetsFirstWeightsAndTheBodyKeepsItsOwn() {
    Network trained =
        Network.of(7, named("body", linear(2, 2), tanh()), named("fc", linear(2, 2))).to(DType.F64);
    trained.parameters().values().forEach(weight -> weight.addInPlace(1));
    trained.freeze("body", "fc");
    Network tuned = trained.withLayer("fc", linear(2, 2));
    assertArrayEquals(
        trained.part("body").predict(X).toDoubleArray(),
        tuned.part("body").predict(X).toDoubleArray());
    assertArrayEquals(
        Network.of(7, named("fc", linear(2, 2))).parameters().get("fc.weight").toDoubleArray(),
        tuned.parameters().get("fc.weight").toDoubleArray());
    assertEquals(DType.F64, tuned.parameters().get("fc.weight").dtype());
    assertTrue(tuned.isFrozen("body"));
    assertFalse(tuned.isFrozen("fc"));
    assertFalse(
        tuned
            .parameters()
            .get("body.0.bias")
            .sharesMemory(trained.parameters().get("body.0.bias")));
  }

  @Test
  void aLayerIsReplacedAtAnyDepthAndMayBringItsName() {
    Network network =
        Network.of(0, named("block", residual(linear(2, 2, false), linear(2, 2, false))));
    assertEquals(
        Set.of("block.0.weight", "block.down.weight", "block.down.bias"),
        network.withLayer("block.shortcut", named("down", linear(2, 2))).parameters().keySet());
    assertArrayEquals(
        new long[] {2, 7},
        towers
            .withLayer("user.1", linear(3, 3))
            .predict(NamedTensors.of("u", Tensor.ones(2, 3), "i", X))
            .shape());
  }
}
