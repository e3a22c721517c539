package kindling.nn;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import kindling.FormatException;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LayerProviderTest {
  private static final String DESCRIPTION = "[{\"type\": \"negate\", \"custom\": true}]";

  @TempDir Path folder;

  private record Negate() implements Layer {
    @Override
    public Tensor forward(Pass pass, Tensor x) {
      return x.neg();
    }

    @Override
    public Optional<String> typeName() {
      return Optional.of("negate");
    }
  }

  public static class Provider implements LayerProvider {
    @Override
    public String typeName() {
      return "negate";
    }

    @Override
    public Layer create(String description, Map<String, Layer> children) {
      return new Negate();
    }
  }

  public static final class Rival extends Provider {}

  /** Only the context class loader sees the declaration, as with Spark's {@code --jars}. */
  private Network declaring(List<String> providers, Supplier<Network> work) throws IOException {
    Path services = Files.createDirectories(folder.resolve("jar/META-INF/services"));
    Files.write(services.resolve("kindling.nn.LayerProvider"), providers);
    ClassLoader before = Thread.currentThread().getContextClassLoader();
    try (var jar = new URLClassLoader(new URL[] {folder.resolve("jar").toUri().toURL()}, before)) {
      Thread.currentThread().setContextClassLoader(jar);
      return work.get();
    } finally {
      Thread.currentThread().setContextClassLoader(before);
    }
  }

  @Test
  void aDeclaredTypeLoadsFromAModelAndFromADescriptionBesideABrokenProvider() throws IOException {
    Network.of(1, new Negate()).save(folder);
    List<String> providers = List.of("no.such.Provider", Provider.class.getName());
    for (Supplier<Network> way :
        List.<Supplier<Network>>of(
            () -> Network.load(folder), () -> Network.fromJson(1, DESCRIPTION))) {
      assertEquals(-1, declaring(providers, way).predict(Tensor.ones(1, 1)).item());
    }
  }

  @Test
  void aMissingBrokenOrRivalProviderIsNamed() {
    Map.of(
            List.<String>of(), "META-INF/services/kindling.nn.LayerProvider",
            List.of("no.such.Provider"), "no.such.Provider",
            List.of(Provider.class.getName(), Rival.class.getName()), "remove all but one")
        .forEach(
            (providers, expected) -> {
              String message =
                  assertThrows(
                          FormatException.class,
                          () -> declaring(providers, () -> Network.fromJson(1, DESCRIPTION)))
                      .getMessage();
              assertTrue(message.contains(expected), message);
            });
  }
}
