package kindling.tensor.table;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import kindling.backend.cpu.threads.Threads;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("jvms")
class ProviderAgreementTest {
  @ParameterizedTest
  @ValueSource(ints = {0, 128})
  void everyRowHasTheSameBitsOnAnotherProvider(int bits, @TempDir Path folder) throws Exception {
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Dkindling.threads=3",
                "-Dfamily=" + System.getProperty("family", "")));
    if (bits > 0) {
      command.addAll(
          List.of("--add-modules=jdk.incubator.vector", "-XX:MaxVectorSize=" + bits / 8));
    }
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), Digests.class.getName()));
    Path output = folder.resolve("digests");
    Process child =
        new ProcessBuilder(command)
            .redirectOutput(output.toFile())
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    try {
      List<String> expected = Threads.limitedTo(1, Digests::all);
      assertTrue(child.waitFor(5, TimeUnit.MINUTES));
      List<String> lines = Files.readAllLines(output);
      assertEquals(Integer.toString(bits), lines.get(0));
      assertEquals(List.of(), expected.stream().filter(line -> !lines.contains(line)).toList());
    } finally {
      child.destroyForcibly();
    }
  }
}
