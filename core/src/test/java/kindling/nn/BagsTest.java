package kindling.nn;

import static kindling.nn.Layers.concat;
import static kindling.nn.Layers.dropout;
import static kindling.nn.Layers.embeddingBag;
import static kindling.nn.Layers.input;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.sequential;
import static kindling.nn.Layers.sparseLinear;
import static kindling.nn.internal.NetworkAccess.NETWORKS;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import kindling.DType;
import kindling.KindlingException;
import kindling.nn.internal.BagInput;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.VectorColumn;
import kindling.optim.Optimizer;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.train.Trainer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Weighted bags of ids, and the linear layer on sparse vectors. */
class BagsTest {
  private static final NamedTensors BAGS =
      NamedTensors.of(
          "features", Tensor.of(new int[] {1, 3, 1, 2, -1, -1, -1, -1, -1}, 3, 3),
          "amounts", Tensor.of(new float[] {2, -1, 0.5f, 3, 7, 7, 7, 7, 7}, 3, 3));

  private static Network withTable(Layer layer) {
    Network net = Network.of(1, layer);
    net.loadWeights(Map.of("0.weight", Tensor.of(new float[] {1, 10, 2, 20, 3, 30, 4, 40}, 4, 2)));
    return net;
  }

  private static double[] values(Network net, String name) {
    return net.parameters().get(name).toDoubleArray();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aBagAddsItsWeightedRowsAndLeavesOutPadding(boolean sparse) {
    EmbeddingBag mean = embeddingBag(4, 2).weights("amounts").sparse(sparse);
    assertArrayEquals(
        new double[] {1, 10, 9, 90, 0, 0},
        withTable(mean.lengthPower(0)).predict(BAGS).toDoubleArray());
    assertArrayEquals(
        new double[] {1 / 3.0, 10 / 3.0, 9, 90, 0, 0},
        withTable(mean).predict(BAGS).toDoubleArray(),
        1e-5);
    assertArrayEquals(
        new double[] {-4, -40, 9, 90, 0, 0},
        withTable(mean.paddingIndex(1)).predict(BAGS).toDoubleArray());
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aRowsGradientIsScaledByItsWeights(boolean sparse) {
    Network net = withTable(embeddingBag(4, 2).weights("amounts").lengthPower(0).sparse(sparse));
    // The mean squared error of six values has the gradient output / 3.
    Trainer.of(Loss.mse(), Optimizer.sgd(0.3))
        .maxSteps(1)
        .fit(net, BAGS.plus("label", Tensor.zeros(3, 2)));
    assertArrayEquals(
        new double[] {1, 10, 1.75, 17.5, 0.3, 3, 4.1, 41}, values(net, "0.weight"), 1e-4);
  }

  @Test
  void anEmptyBagMovesNoRowOfASparseTable() {
    Network net = withTable(embeddingBag(4, 2).sparse(true));
    Trainer.of(Loss.mse(), Optimizer.adam(0.5))
        .batchSize(1)
        .shuffle(false)
        .epochs(1)
        .fit(net, Tensor.of(new int[] {0, -1, -1}, 3, 1), Tensor.zeros(3, 2));
    // Adam's first step is its rate. Its momentum would move a row that padding looked up again.
    assertArrayEquals(new double[] {0.5, 9.5, 2, 20, 3, 30, 4, 40}, values(net, "0.weight"), 1e-5);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void sparseLinearTrainsAsLinearDoesUnderSgd(boolean asPairs) {
    Tensor indices = Tensor.arange(48).mul(7).remainder(30).reshape(12, 4);
    Tensor values = Tensor.randn(Rng.of(1), 12, 4).clampMin(0);
    double[] whole = new double[12 * 30];
    for (int i = 0; i < 48; i++) {
      whole[i / 4 * 30 + i * 7 % 30] = values.toDoubleArray()[i];
    }
    Tensor vectors = Tensor.of(whole, 12, 30);
    Tensor pairs = Tensor.stack(List.of(indices.to(DType.F32), values), 2);
    Tensor labels = Tensor.randn(Rng.of(2), 12, 3);
    Network dense = Network.of(1, linear(30, 3));
    Network sparse = Network.of(1, sparseLinear(30, 3));
    sparse.loadWeights(
        Map.of(
            "0.weight",
            dense.parameters().get("0.weight").transpose(0, 1),
            "0.bias",
            dense.parameters().get("0.bias")));
    Trainer trainer = Trainer.of(Loss.mse(), Optimizer.sgd(0.2)).batchSize(4).epochs(3);
    trainer.fit(dense, vectors, labels);
    trainer.fit(sparse, asPairs ? pairs : vectors, labels);
    assertArrayEquals(
        dense.parameters().get("0.weight").transpose(0, 1).toDoubleArray(),
        values(sparse, "0.weight"),
        1e-6);
    assertArrayEquals(values(dense, "0.bias"), values(sparse, "0.bias"), 1e-6);
  }

  @Test
  void indicesAreNotRoundedToTheNetworksDType() {
    Network net = Network.of(1, sparseLinear(300, 1).bias(false));
    net.loadWeights(
        Map.of("0.weight", Tensor.arange(300).remainder(10).to(DType.F32).reshape(300, 1)));
    // BF16 would round 257 to 256.
    assertEquals(14, net.to(DType.BF16).predict(Tensor.of(new float[] {257, 2}, 1, 1, 2)).item());
  }

  @Test
  void kaimingsRuleCountsTheInputsOfSparseLinear() {
    Network net = Network.of(1, sparseLinear(5000, 2).weightInit(Init.kaimingNormal()));
    assertEquals(2.0 / 5000, net.parameters().get("0.weight").pow(2).mean().item(), 3e-5);
  }

  @Test
  void descriptionsAndModelsKeepTheOptions(@TempDir Path folder) {
    Network net =
        Network.of(
            3,
            concat(
                embeddingBag(4, 2).weights("amounts").sparse(true),
                sequential(
                    input("amounts"),
                    sparseLinear(3, 2).bias(false).weightInit(Init.kaimingUniform()))));
    double[] expected = net.predict(BAGS).toDoubleArray();
    net.save(folder.resolve("model"));
    assertArrayEquals(
        expected, Network.load(folder.resolve("model")).predict(BAGS).toDoubleArray());
    assertArrayEquals(
        expected, Network.fromJson(3, Layers.toJson(net.layer())).predict(BAGS).toDoubleArray());
  }

  @Test
  void onlyAnInputThatReachesItsLayersUnchangedIsABag() {
    assertEquals(
        Map.of("features", new BagInput.SparseVectors(9)),
        bags(concat(sparseLinear(9, 1), sparseLinear(9, 4))));
    assertEquals(
        Map.of("features", new BagInput.Ids(), "other", new BagInput.Weights("features")),
        bags(embeddingBag(9, 1).weights("other")));
    assertEquals(Map.of(), bags(concat(sparseLinear(9, 1), linear(9, 4))));
    assertEquals(Map.of(), bags(dropout(0.1), sparseLinear(9, 1)));
    assertEquals(Map.of(), bags(concat(input("features"), input("other")), sparseLinear(9, 1)));
  }

  private static Map<String, BagInput> bags(Layer... layers) {
    return NETWORKS.plan(Network.of(1, layers)).bags(Map.of("features", 1, "other", 1));
  }

  @Test
  void aTablesVectorKeepsItsGreatestValuesAsLogarithms() {
    Preparation table = new Preparation(List.of(new VectorColumn("words", 9, 2)), "label");
    assertArrayEquals(
        new double[] {8, -Math.log(8), 1, Math.log(4)},
        table.encode(List.of("(9,[1,4,8],[3.0,0.5,-7.0])")),
        1e-12);
    assertArrayEquals(
        new double[] {4, Math.log(2), 0, 0}, table.encode(List.of("(,[4,9],[1.0,1.0])")), 1e-12);
    assertArrayEquals(new double[4], table.encode(List.of("")));
    for (String cell :
        List.of(
            "(8,[1],[1.0])",
            "(9,[9],[1.0])",
            "(9,[2,1],[1,1])",
            "(9,[1],[NaN])",
            "(9,[1],[])",
            "7")) {
      assertEquals(
          "column \"words\" holds \""
              + cell
              + "\", and the network was trained on a sparse vector of 9 finite numbers there",
          assertThrows(KindlingException.class, () -> table.encode(List.of(cell))).getMessage());
    }
  }

  @Test
  void badInputIsRefusedWithItsCause() {
    assertEquals(
        "embeddingBag: id -2 is outside 0..3: the table has 4 rows",
        refusal(embeddingBag(4, 2), NamedTensors.of("features", Tensor.of(new int[] {-2}, 1, 1))));
    assertEquals(
        "embeddingBag: input \"amounts\" is [3, 2], and must hold one weight for each id of [3, 3]",
        refusal(
            embeddingBag(4, 2).weights("amounts"),
            NamedTensors.of("features", BAGS.get("features"), "amounts", Tensor.ones(3, 2))));
    assertEquals(
        "sparseLinear: index 4 is outside 0..3: the layer has 4 inputs",
        refusal(
            sparseLinear(4, 2),
            NamedTensors.of("features", Tensor.of(new float[] {4, 1}, 1, 1, 2))));
  }

  private static String refusal(Layer layer, NamedTensors inputs) {
    String message =
        assertThrows(KindlingException.class, () -> Network.of(1, layer).predict(inputs))
            .getMessage();
    return message.substring(message.indexOf(layer.typeName().orElseThrow() + ": "));
  }
}
