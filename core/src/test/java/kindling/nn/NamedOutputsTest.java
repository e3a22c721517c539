package kindling.nn;

import static kindling.nn.Layers.embedding;
import static kindling.nn.Layers.graph;
import static kindling.nn.Layers.heads;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.named;
import static kindling.nn.Layers.relu;
import static kindling.nn.Layers.sequential;
import static kindling.nn.Layers.tanh;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Set;
import kindling.DType;
import kindling.KindlingException;
import kindling.nn.internal.InputUse;
import kindling.nn.internal.NetworkAccess;
import kindling.optim.Optimizer;
import kindling.tensor.Tensor;
import kindling.train.Trainer;
import kindling.train.Training;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class NamedOutputsTest {
  private static final Tensor A = Tensor.of(new float[] {1, 2, 3, 4}, 2, 2);
  private static final Tensor B = Tensor.of(new float[] {10, 20, 30, 40}, 2, 2);

  /** Gives the sum and the difference of its first and last inputs. */
  private record Both(@Override List<String> inputNames) implements MultiLayer {
    @Override
    public List<String> outputNames() {
      return List.of("sum", "difference");
    }

    @Override
    public NamedTensors forward(Pass pass, NamedTensors inputs) {
      Tensor first = inputs.get(inputNames.get(0));
      Tensor last = inputs.get(inputNames.get(inputNames.size() - 1));
      return NamedTensors.of("difference", first.sub(last), "sum", first.add(last));
    }
  }

  private static Layer times(double factor) {
    return (pass, x) -> x.mul(factor);
  }

  private static void assertRefused(String part, Executable call) {
    String message = assertThrows(KindlingException.class, call).getMessage();
    assertTrue(message.contains(part), message);
  }

  private static void assertValues(Tensor actual, double... expected) {
    assertArrayEquals(expected, actual.toDoubleArray(), 1e-6);
  }

  @Test
  void theLastLayersOutputsAreTheNetworksInTheirDeclaredOrder() {
    Network net = Network.of(0, named("model", new Both(List.of("a", "b"))));
    NamedTensors inputs = NamedTensors.of("other", B, "b", B, "a", A);
    assertEquals(List.of("sum", "difference"), net.outputNames());
    assertEquals(net.outputNames(), net.predictAll(inputs).names());
    assertValues(net.predict(inputs), 11, 22, 33, 44);
    assertValues(net.predictAll(inputs).get("difference"), -9, -18, -27, -36);
    assertRefused(
        "no input \"b\": layer \"model\" takes [a, b]", () -> net.predict(NamedTensors.of("a", A)));
  }

  @Test
  void aLaterLayerGetsTheFirstOutputAlone() {
    Network net = Network.of(0, new Both(List.of("a")), times(3));
    assertEquals(List.of("output"), net.outputNames());
    assertValues(net.predictAll(A).get("output"), 6, 12, 18, 24);
  }

  @Test
  void anOnlyInputIsFoundByItsNameOrElseTakenWhateverItsName() {
    Network net = Network.of(0, new Both(List.of("a")));
    assertValues(net.predict(NamedTensors.of("pixels", A)), 2, 4, 6, 8);
    assertValues(net.predict(NamedTensors.of("features", B, "a", A)), 2, 4, 6, 8);
    assertRefused("there is no input \"a\"", () -> net.predict(NamedTensors.of("x", A, "y", B)));
  }

  @Test
  void aLayersDeclaredInputsAreExactAndOthersUnused() {
    Map<String, InputUse> uses =
        NetworkAccess.NETWORKS.inputUses(
            sequential(new Both(List.of("a", "b"))), Map.of("a", 1, "b", 1, "c", 1));
    assertEquals(
        new InputUse(InputUse.Kind.IDS, InputUse.EVERY_PLACE, true, false, false), uses.get("b"));
    assertEquals(InputUse.Kind.UNUSED, uses.get("c").kind());
    uses =
        NetworkAccess.NETWORKS.inputUses(
            graph("x", "mask", "id")
                .layer("fc", linear(2, 2), "x")
                .layer("e", embedding(3, 2), "id")
                .multiply("out", "fc", "mask", "e"),
            Map.of("x", 1, "mask", 1, "id", 0));
    assertEquals(InputUse.Kind.AMOUNTS, uses.get("x").kind());
    assertEquals(InputUse.Kind.IDS, uses.get("mask").kind());
    assertEquals(InputUse.Kind.IDS, uses.get("id").kind());
  }

  @Test
  void everyOutputIsWholeWhenTheRowsAreScoredInPieces() {
    Tensor x = Tensor.arange(2500).to(DType.F32);
    NamedTensors all =
        Network.of(0, times(2), heads(named("a", times(1)), named("b", times(-1)))).predictAll(x);
    assertArrayEquals(x.mul(2).toFloatArray(), all.get("a").toFloatArray());
    assertArrayEquals(x.mul(-2).toFloatArray(), all.get("b").toFloatArray());
  }

  @Test
  void aGraphMergesValuesAndReadsEachOutputOfAChild() {
    LayerGraph layers =
        graph("a", "b")
            .layer("both", new Both(List.of("x", "y")), "b", "a")
            .multiply("product", "a", "both.difference")
            .add("total", "both", "a", "a")
            .concat("joined", "product", "total");
    NamedTensors inputs = NamedTensors.of("a", A, "b", B);
    assertValues(Network.of(0, layers).predict(inputs), 9, 36, 13, 26, 81, 144, 39, 52);
    assertEquals(
        List.of("total", "both.sum"),
        Network.of(0, layers.outputs("total", "both.sum")).predictAll(inputs).names());
  }

  @Test
  void aChildThatRunsTwiceHasOneWeightWithBothGradients() {
    Network net =
        Network.of(
            0,
            graph("a", "b")
                .layer("tower", linear(2, 1, false), "a")
                .reuse("other", "tower", "b")
                .add("sum", "tower", "other"));
    assertEquals(Set.of("0.tower.weight"), net.parameters().keySet());
    Loss output = (y, unused) -> y.flatten();
    try (Training training = Trainer.of(output, Optimizer.sgd(1)).start(net)) {
      assertValues(
          training.computeGradients(NamedTensors.of("a", A, "b", B)).get("0.tower.weight"), 22, 33);
    }
  }

  @Test
  void aBadGraphIsRefusedWhereItIsWritten() {
    LayerGraph start = graph("x").layer("fc", linear(2, 1), "x");
    assertRefused(
        "reads \"y\", and the values before it are [x, fc]", () -> start.add("s", "x", "y"));
    assertRefused("two values are named \"x\"", () -> start.reuse("x", "fc", "x"));
    assertRefused("runs \"gc\", and the layers are [fc]", () -> start.reuse("z", "gc", "x"));
    assertRefused("its layer takes one value", () -> start.layer("z", relu(), "x", "fc"));
    assertRefused("an output is \"z\"", () -> start.outputs("z"));
    assertRefused("at least two values", () -> start.multiply("z", "x"));
    Network flat =
        Network.of(0, start.layer("flat", (pass, x) -> x.flatten(), "fc").add("s", "fc", "flat"));
    assertRefused("node \"s\": add: [2, 1] and [2] differ", () -> flat.predict(A));
  }

  @Test
  void headsAndGraphsComeBackFromTheirDescriptions() {
    Layer layers =
        sequential(
            graph("x")
                .layer("z", named("y", relu()), "x")
                .reuse("a", "y", "z")
                .concat("c", 1, "a", "z")
                .outputs("c", "a"),
            heads(named("b", tanh()), named("a", relu())));
    assertEquals(layers, Layers.fromJson(Layers.toJson(layers)));
    assertEquals(
        heads(named("b", tanh()), named("a", relu())),
        Layers.fromJson("{\"type\": \"heads\", \"children\": {\"b\": \"tanh\", \"a\": \"relu\"}}"));
  }
}
