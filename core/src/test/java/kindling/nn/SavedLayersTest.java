package kindling.nn;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import kindling.DType;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.layers.Named;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The folders of fixtures were saved by earlier builds. Never write them again. */
class SavedLayersTest {
  private static Network fixture(String folder) throws URISyntaxException {
    return Network.load(Path.of(SavedLayersTest.class.getResource(folder).toURI()));
  }

  @ParameterizedTest
  @MethodSource("kindling.nn.LayerCases#names")
  void aLayerComesBackFromAFolderAndFromJavaSerialization(String name, @TempDir Path folder)
      throws IOException, ClassNotFoundException {
    LayerCase layer = new LayerCase(name);
    Network network = layer.network(DType.F32);
    network.save(folder);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(network);
    }
    Object sent = new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    for (Network copy : List.of(Network.load(folder), (Network) sent)) {
      assertEquals(network.layer(), copy.layer());
      LayerFixturesTest.assertClose(
          LayerPass.of(network, layer.inputs(), true), LayerPass.of(copy, layer.inputs(), true), 0);
    }
  }

  /** It has a branch for each case, which reads the input of that name and is then flattened. */
  @ParameterizedTest
  @ValueSource(strings = {"every-layer", "table-layers", "vision-layers", "interaction-layers"})
  void theSavedModelsOfEveryTypeGivePyTorchsOutputs(String folder) throws URISyntaxException {
    Network network = fixture(folder);
    NamedTensors inputs = LayerCase.all().get(0).inputs();
    List<Tensor> expected = new ArrayList<>();
    for (String name : network.layer().children().get("0").children().keySet()) {
      LayerCase layer = new LayerCase(name);
      inputs = inputs.plus(name, layer.inputs().get(NamedTensors.FEATURES));
      expected.add(layer.under("scoring").get("output").flatten(1));
    }
    assertArrayEquals(
        Tensor.cat(expected, 1).toDoubleArray(), network.predict(inputs).toDoubleArray(), 3e-5);
  }

  /**
   * Its tower doubles a value, and runs twice. The head "b" is tied to it, and "a" has a weight of
   * 3.
   */
  @Test
  void theSavedGraphKeepsItsNodesHeadsAndTie() throws URISyntaxException {
    NamedTensors outputs =
        fixture("graph-layers")
            .predictAll(NamedTensors.of("x", Tensor.ones(1, 1), "y", Tensor.ones(1, 1).mul(5)));
    assertArrayEquals(new double[] {3 * 12, 3 * 20}, outputs.get("a").toDoubleArray());
    assertArrayEquals(new double[] {2 * 12, 2 * 20}, outputs.get("b").toDoubleArray());
  }

  /** Its weights are 1, 2, 3 and 4, and its bias is 0.5. */
  @Test
  void theSavedSparseLayerReadsItsColumnOfVectors() throws URISyntaxException {
    Network network = fixture("sparse-layers");
    double[] row =
        NetworkAccess.NETWORKS
            .preparation(network)
            .orElseThrow()
            .encode(List.of("(4,[1,3],[1.0,-2.0])"));
    assertEquals(
        2 * Math.log(2) - 4 * Math.log(3) + 0.5,
        network.predict(Tensor.of(row, 1, 4)).item(),
        1e-6);
  }

  @Test
  void everyTypeIsInTheSavedModel() throws URISyntaxException {
    Set<String> missing = new TreeSet<>(BuiltInTypes.byName().keySet());
    types(fixture("sparse-layers").layer()).forEach(missing::remove);
    types(fixture("every-layer").layer()).forEach(missing::remove);
    types(fixture("table-layers").layer()).forEach(missing::remove);
    types(fixture("graph-layers").layer()).forEach(missing::remove);
    types(fixture("vision-layers").layer()).forEach(missing::remove);
    types(fixture("interaction-layers").layer()).forEach(missing::remove);
    // A container saves a named layer under that name, and not as a layer of its own.
    assertEquals(Set.of(Named.TYPE), missing);
  }

  private static Stream<String> types(Layer layer) {
    return Stream.concat(
        layer.typeName().stream(),
        layer.children().values().stream().flatMap(SavedLayersTest::types));
  }
}
