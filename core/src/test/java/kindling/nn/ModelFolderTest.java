package kindling.nn;

import static kindling.nn.Layers.flatten;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.relu;
import static kindling.nn.Layers.sequential;
import static kindling.nn.Layers.tanh;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import kindling.DType;
import kindling.KindlingException;
import kindling.backend.Scope;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ModelFolderTest {
  @TempDir Path folder;

  private final Network net =
      Network.of(
          Long.MIN_VALUE + 1,
          flatten(),
          linear(6, 5),
          relu(),
          sequential(linear(5, 4, false), tanh(), sequential()),
          linear(4, 3));
  private final Tensor x = Tensor.randn(Rng.of(1), 4, 2, 3);

  private void assertSameOutputs(Network expected, Network actual) {
    assertArrayEquals(expected.predict(x).toDoubleArray(), actual.predict(x).toDoubleArray());
  }

  @ParameterizedTest
  @EnumSource(names = {"F16", "BF16", "F32", "F64"})
  void aLoadedNetworkIsTheSavedOne(DType dtype) {
    Network saved = net.to(dtype);
    saved.parameters().get("1.bias").addInPlace(0.25);
    saved.save(folder);
    Network loaded = Network.load(folder);
    assertEquals(dtype, loaded.dtype());
    assertEquals(net.layer(), loaded.layer());
    assertEquals(Long.MIN_VALUE + 1, loaded.seed);
    assertEquals(
        List.of("1.weight", "1.bias", "3.0.weight", "4.weight", "4.bias"),
        List.copyOf(loaded.parameters().keySet()));
    assertSameOutputs(saved, loaded);
  }

  @Test
  void thePreparationKeepsEveryBitAndEveryName() {
    Random random = new Random(3);
    List<Preparation.Column> columns = new ArrayList<>();
    columns.add(new Preparation.Numeric("a \"b\"\\\n<é😀>", -0.0, Double.MIN_VALUE));
    columns.add(new Preparation.Numeric("", Math.nextUp(1.7e18), Double.MAX_VALUE));
    for (int i = 0; i < 500; i++) {
      double mean = Math.scalb(random.nextGaussian(), random.nextInt(-1000, 1000));
      columns.add(new Preparation.Numeric("c" + i, mean, 1 + random.nextDouble()));
    }
    Preparation preparation = new Preparation(columns, "the label");
    NetworkAccess.NETWORKS.prepared(net, preparation).save(folder);
    assertEquals(preparation, Network.load(folder).graph.preparation());
  }

  @Test
  void loadedWeightsAreWholeStoragesThatOutliveAStep() {
    net.save(folder);
    Network loaded;
    try (Scope ignored = Scope.open()) {
      loaded = Network.load(folder);
    }
    for (Tensor value : loaded.values) {
      assertTrue(value.isContiguous());
      assertEquals(value.numel(), TensorAccess.TENSORS.data(value).storage().count());
    }
    assertSameOutputs(net, loaded);
  }

  @Test
  void equalNetworksGiveEqualFiles() throws IOException {
    net.save(folder.resolve("a"));
    Network.load(folder.resolve("a")).save(folder.resolve("b"));
    for (String name : List.of("network.json", "weights.safetensors")) {
      assertEquals(-1, Files.mismatch(folder.resolve("a/" + name), folder.resolve("b/" + name)));
    }
  }

  @Test
  void aStringIsALocalPathOrAFileUri() {
    Path odd = folder.resolve("my models/run #1: 100%");
    net.save(odd.toString());
    assertSameOutputs(net, Network.load(odd));
    assertSameOutputs(net, Network.load(odd.toUri().toString()));
    String name = "modèle 模型 12:00 100% a+b [1]{c,d}*?#";
    net.save("file://" + folder + "/" + name + "%41");
    assertSameOutputs(net, Network.load(folder.resolve(name + "A")));
    assertSameOutputs(net, Network.load(folder.resolve(name + "A").toUri().toString()));
    assertThrows(KindlingException.class, () -> net.save("file://host" + folder));
  }

  @Test
  void aSchemeWithNoStoreIsRefusedByName() {
    KindlingException e = assertThrows(KindlingException.class, () -> net.save("nostore:///m"));
    assertTrue(e.getMessage().contains("scheme \"nostore\""), e.getMessage());
    assertFalse(Files.exists(Path.of("nostore:")));
  }

  @Test
  void savingAgainReplacesTheModelAndLeavesOtherFiles() throws IOException {
    Network.of(1, linear(2, 2)).save(folder);
    Files.writeString(folder.resolve("notes.txt"), "mine");
    net.save(folder);
    assertSameOutputs(net, Network.load(folder));
    try (Stream<Path> files = Files.list(folder)) {
      assertEquals(
          List.of("network.json", "notes.txt", "weights.safetensors"),
          files.map(file -> file.getFileName().toString()).sorted().toList());
    }
  }

  @Test
  void aFileInTheFoldersPlaceIsNamedAndKept() throws IOException {
    Path file = Files.writeString(folder.resolve("taken"), "mine");
    KindlingException e = assertThrows(KindlingException.class, () -> net.save(file));
    assertTrue(e.getMessage().contains(file + " is a file, not a folder"), e.getMessage());
    assertEquals("mine", Files.readString(file));
  }

  @Test
  void aFolderWithNoModelIsNamed() {
    Path absent = folder.resolve("absent");
    KindlingException e = assertThrows(KindlingException.class, () -> Network.load(absent));
    assertTrue(e.getMessage().startsWith("no model at " + absent), e.getMessage());
  }
}
