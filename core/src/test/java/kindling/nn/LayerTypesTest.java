package kindling.nn;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.relu;
import static kindling.nn.Layers.sequential;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonParser;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

class LayerTypesTest {
  @TempDir Path folder;

  /** {@code factor * body(x) + gain * x - centre}: a setting, a child, a weight and a statistic. */
  private record Skip(double factor, Layer body) implements Layer {
    static Layer create(String description, Map<String, Layer> children) {
      return new Skip(
          JsonParser.parseString(description).getAsJsonObject().get("factor").getAsDouble(),
          children.get("body"));
    }

    @Override
    public Tensor forward(Pass pass, Tensor x) {
      return pass.forward("body", x)
          .mul(factor)
          .add(x.mul(pass.parameter("gain")))
          .sub(pass.parameter("centre"));
    }

    @Override
    public List<Parameter> parameters() {
      return List.of(
          Parameter.of("gain", Init.ones(), 2), Parameter.statistic("centre", Init.zeros(), 2));
    }

    @Override
    public Map<String, Layer> children() {
      return Map.of("body", body);
    }

    @Override
    public Optional<String> typeName() {
      return Optional.of("skip");
    }

    @Override
    public String description() {
      return "{\"factor\": " + factor + "}";
    }
  }

  private record Negate(String name, @Override String description) implements Layer {
    @Override
    public Tensor forward(Pass pass, Tensor x) {
      return x.neg();
    }

    @Override
    public Optional<String> typeName() {
      return Optional.of(name);
    }
  }

  private static void assertRefused(Executable call, String problem) {
    String message = assertThrows(FormatException.class, call).getMessage();
    assertTrue(message.contains(problem), message);
  }

  @Test
  void aUsersLayerKeepsItsSettingsChildrenWeightsAndStatistics() {
    Network net = Network.of(7, new Skip(10, relu()));
    net.parameters().get("0.gain").addInPlace(2);
    net.statistics().get("0.centre").addInPlace(0.5);
    net.save(folder);
    Network loaded = Network.load(folder, LayerTypes.builtIn().plus("skip", Skip::create));
    assertArrayEquals(
        new float[] {10 + 3 - 0.5f, 0 - 6 - 0.5f},
        loaded.predict(Tensor.of(new float[] {1, -2}, 1, 2)).toFloatArray());
    assertEquals(List.of("0.centre"), List.copyOf(loaded.statistics().keySet()));
  }

  @Test
  void aUsersLayerIsNeverTakenForTheBuiltInOfTheSameName() {
    String description = "{\"none\":null,\"id\":9007199254740993}";
    Network.of(7, new Negate("relu", description), relu()).save(folder);
    assertRefused(() -> Network.load(folder), "layer \"0\": the custom type \"relu\"");
    LayerTypes types = LayerTypes.builtIn().plus("relu", (json, none) -> new Negate("relu", json));
    assertEquals(
        sequential(new Negate("relu", description), relu()), Network.load(folder, types).layer());
  }

  @Test
  void anUnknownTypeIsNamedWithTheRemedy() {
    Network.of(7, relu(), new Skip(1, relu())).save(folder);
    LayerTypes wider = LayerTypes.builtIn().plus("skip", Skip::create);
    assertRefused(() -> Network.load(folder), "\"skip\" is not declared by any jar");
    assertThrows(KindlingException.class, () -> wider.plus("skip", Skip::create));
  }

  @Test
  void aFactoryThatFailsOrDropsAChildIsNamed() {
    Network.of(7, new Skip(1, relu())).save(folder);
    LayerTypes failing =
        LayerTypes.builtIn()
            .plus(
                "skip",
                (json, children) -> {
                  throw new IllegalStateException("no factor");
                });
    assertRefused(() -> Network.load(folder, failing), "layer \"0\" cannot be built: no factor");
    LayerTypes childless = LayerTypes.builtIn().plus("skip", (json, children) -> relu());
    assertRefused(() -> Network.load(folder, childless), "was saved with the children [body]");
  }

  @Test
  void aLayerThatCannotBeDescribedIsRefusedBeforeAnythingIsWritten() {
    Path model = folder.resolve("model");
    Network untyped = Network.of(7, linear(2, 2), sequential(relu(), (pass, x) -> x));
    assertRefused(() -> untyped.save(model), "layer \"1.1\"");
    assertRefused(() -> untyped.save(model), "has no type");
    Network garbled = Network.of(7, new Negate("negate", "{factor: 2}"));
    assertRefused(() -> garbled.save(model), "layer \"0\": description(): the JSON is");
    String tooDeep = "{\"a\":".repeat(198) + "1" + "}".repeat(198);
    Network deep = Network.of(7, new Negate("negate", tooDeep));
    assertRefused(() -> deep.save(model), "nested at most 200");
    assertFalse(Files.exists(model));
  }
}
